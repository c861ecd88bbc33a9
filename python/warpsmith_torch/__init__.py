"""The bridge between warpsmith and PyTorch. Only the modules that run a task's Python import torch."""
