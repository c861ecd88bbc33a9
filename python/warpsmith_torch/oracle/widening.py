"""Makes PyTorch code compute in float64, whatever types it names."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from ..errors import InputError

_NARROW = (torch.float32, torch.float16, torch.bfloat16)
_CASTS = ("float", "half", "bfloat16")

# Functions whose float results are all taken from their arguments, or are constants.
_EXACT = """__get__ __getitem__ __setitem__ __abs__ __neg__ abs amax amin as_tensor bfloat16 broadcast_to cat chunk
clone concat contiguous copy cpu cuda cummax cummin detach diag diagonal double embedding empty empty_like expand
expand_as flatten flip float full full_like gather half index_copy index_select kthvalue masked_fill max
maximum min minimum movedim narrow neg new_empty new_zeros ones ones_like pad permute pixel_shuffle relu
repeat repeat_interleave reshape roll select sort split squeeze stack t take take_along_dim tensor tile to topk
transpose tril triu type_as unbind unflatten unfold unsqueeze view view_as where zero zeros zeros_like"""
_EXACT_NAMES = {name.strip("_") for name in _EXACT.split()}


def _floats_in(result: object) -> list[torch.Tensor]:
    parts = result if isinstance(result, tuple | list) else [result]
    return [part for part in parts if isinstance(part, torch.Tensor) and part.is_floating_point()]


def _widened(argument: Any) -> Any:
    return torch.float64 if isinstance(argument, torch.dtype) and argument in _NARROW else argument


class Widening(TorchFunctionMode):  # type: ignore[misc]
    """A cast to 32 or 16 bits is taken for a matter of storage, and is dropped. One to fp8 is part of the maths."""

    def __init__(self, device: torch.device) -> None:
        super().__init__()
        self.device = device
        self.computes = False

    def __torch_function__(
        self, function: Callable[..., Any], _types: object, args: tuple[Any, ...] = (), kwargs: Any = None
    ) -> Any:
        name = getattr(function, "__name__", "")
        options = {key: _widened(value) for key, value in (kwargs or {}).items()}
        if name == "view" and any(isinstance(each, torch.dtype) for each in (*args, *options.values())):
            return self._reinterpret(*args, **(kwargs or {}))
        if name in _CASTS:
            return args[0].double()
        if name == "cuda":
            return args[0].to(self.device)
        if str(options.get("device")).startswith("cuda"):
            options["device"] = self.device
        if name == "rms_norm" and len(args) < 4 and options.get("eps") is None:
            options["eps"] = torch.finfo(torch.float32).eps  # Its default goes by the type.
        result = function(*map(_widened, args), **options)
        floats = _floats_in(result)
        # The adaptive and indexed kinds of pooling select too.
        self.computes |= bool(floats) and name.strip("_") not in _EXACT_NAMES and "max_pool" not in name
        if len(floats) == 1 and floats[0] is result and result.dtype != torch.float64:
            self.computes |= result.element_size() == 1
            return result.double()
        return result

    @staticmethod
    def _reinterpret(tensor: torch.Tensor, dtype: torch.dtype) -> torch.Tensor:
        if tensor.is_floating_point() and dtype != tensor.dtype:
            raise InputError(
                "it reads the bits of a float, which float64 does not keep; declare that tensor as integers"
            )
        result = tensor.view(dtype)
        return result.double() if result.is_floating_point() else result


@contextmanager
def in_float64(device: torch.device) -> Iterator[Widening]:
    torch.set_default_dtype(torch.float64)
    try:
        with Widening(device) as mode:
            yield mode
    finally:
        torch.set_default_dtype(torch.float32)
