"""Turns KernelBench problems into tasks."""
