from dataclasses import asdict

from ..server import Message, Reply
from . import model_new, solution, torch_op
from .kernel import Kernel

_FORMATS = {"torch": torch_op.export, "kernelbench": model_new.export, "sol": solution.export}


def answer(request: Message, _blobs: list[bytearray]) -> Reply:
    return asdict(_FORMATS[request["format"]]([Kernel(each) for each in request["kernels"]], request["output"])), []
