"""Runs a task's reference.py."""
