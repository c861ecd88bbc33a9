"""Turns SOL-ExecBench and flashinfer-bench definitions into tasks."""
