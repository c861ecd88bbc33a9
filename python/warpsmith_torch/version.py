import sys

import torch

from .server import Message, Reply


def answer(_request: Message, _blobs: list[bytearray]) -> Reply:
    return {"python": sys.executable, "torch": str(torch.__version__), "has_gpu": torch.cuda.is_available()}, []
