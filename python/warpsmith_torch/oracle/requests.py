"""One call of a task's reference: its tensors come and go as dense bytes."""

import functools
from contextlib import nullcontext
from typing import Any

import torch

from ..dtypes import DTYPES, is_float
from ..errors import InputError, blame
from ..server import Message, Reply, path_in
from .reference import Output, Reference
from .timing import prepared_call, time_us
from .widening import Widening, in_float64

_CPU = torch.device("cpu")
_SMALL_BYTES = 4 << 20  # Below this, further threads or a GPU cost more than they save.
_THREADS = torch.get_num_threads()


@functools.lru_cache(maxsize=8)
def _loaded(source: str, file: str, launcher: str, _setting: object) -> Reference:
    """Once for each precision and device, since the file may keep tensors."""
    return Reference(source, file, launcher)


def _dtype(tensor: Message) -> torch.dtype:
    return getattr(torch, DTYPES[tensor["dtype"]].torch)


def _values(request: Message, blobs: list[bytearray], device: torch.device) -> dict[str, Any]:
    values: dict[str, Any] = dict(request["axes"])
    for scalar in request["scalars"]:
        kind = float if is_float(scalar["dtype"]) else bool if scalar["dtype"] == "bool" else int
        values[scalar["name"]] = kind(scalar["value"])
    for tensor, blob in zip(request["inputs"], blobs, strict=True):
        flat = torch.frombuffer(blob, dtype=_dtype(tensor)) if blob else torch.empty(0, dtype=_dtype(tensor))
        values[tensor["name"]] = flat.view(tensor["shape"]).to(device)
    return values


def _outputs(request: Message) -> list[Output]:
    inputs = {tensor["name"] for tensor in request["inputs"]}
    return [
        Output(each["name"], tuple(each["shape"]), _dtype(each), each["name"] in inputs) for each in request["outputs"]
    ]


def _bytes(tensor: torch.Tensor) -> memoryview:
    data = bytearray(tensor.numel() * tensor.element_size())
    if data:
        torch.frombuffer(data, dtype=tensor.dtype).view(tensor.shape).copy_(tensor)
    return memoryview(data)


def _call(request: Message, blobs: list[bytearray], device: torch.device) -> Reply:
    values, outputs = _values(request, blobs, device), _outputs(request)
    file = (request["source"], request["file"], request["launcher"])
    with device, in_float64(device) if request["in_float64"] else nullcontext(Widening(device)) as mode:
        reference = _loaded(*file, (device, request["in_float64"]))
        mode.computes = False
        random_state = torch.get_rng_state()
        results = reference(values, outputs)
    if not torch.equal(random_state, torch.get_rng_state()):
        raise InputError("it draws random numbers, so it has no one right result; make those an input")
    return {"computes": mode.computes}, [_bytes(result) for result in results]


def _time(request: Message, blobs: list[bytearray]) -> Reply:
    if not torch.cuda.is_available():
        raise InputError(f"PyTorch {torch.__version__} cannot use the GPU")
    with torch.cuda.device(request["gpu"]), torch.device("cuda", request["gpu"]) as device:
        reference = Reference(request["source"], request["file"], request["launcher"])
        backend = "inductor" if request["compiled"] else None
        call = prepared_call(reference, _values(request, blobs, device), _outputs(request), backend)
        return {"times_us": time_us(call, request["samples"], request["cold_cache"])}, []


def _run(request: Message, blobs: list[bytearray]) -> Reply:
    if "samples" in request:
        return _time(request, blobs)
    is_large = sum(map(len, blobs)) > _SMALL_BYTES
    torch.set_num_threads(_THREADS if is_large else 1)
    if is_large and request["gpu"] is not None and torch.cuda.is_available():
        try:
            return _call(request, blobs, torch.device("cuda", request["gpu"]))
        except torch.cuda.OutOfMemoryError:
            pass  # The harness holds much of the card, and the host gives the same answer.
    return _call(request, blobs, _CPU)


def answer(request: Message, blobs: list[bytearray]) -> Reply:
    request["file"] = path_in(request["file"])
    # cuDNN would otherwise round fp32 to tf32, which a task has to permit.
    torch.backends.cudnn.allow_tf32 = request["allows_tf32"]
    torch.backends.cuda.matmul.allow_tf32 = request["allows_tf32"]
    try:
        return _run(request, blobs)
    except (Exception, SystemExit) as error:
        raise blame(error, request["file"]) from None
    finally:
        if torch.cuda.is_initialized():
            torch.cuda.empty_cache()
