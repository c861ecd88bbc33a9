"""Wraps a verified file for PyTorch, KernelBench or SOL-ExecBench."""
