"""A problem's own code, run at sizes of our choice."""

import ast
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from ..errors import InputError
from ..expressions import Sizes
from ..oracle.reference import run_module
from .problem import Problem


@dataclass
class Instance:
    model: torch.nn.Module
    arguments: dict[str, Any]  # Of `forward`, by name.
    ranges: dict[str, tuple[int, int]]  # Of those that torch.randint made, ends included.

    def held_tensors(self) -> dict[str, torch.Tensor]:
        """Buffers and plain attributes, by their paths."""
        plain = {
            f"{path}.{name}".lstrip("."): value
            for path, module in self.model.named_modules()
            for name, value in vars(module).items()
            if isinstance(value, torch.Tensor)
        }
        return dict(self.model.named_buffers()) | plain

    def outputs(self) -> list[torch.Tensor]:
        result = self.model(*self.arguments.values())
        parts = list(result) if isinstance(result, tuple | list) else [result]
        if not all(isinstance(part, torch.Tensor) for part in parts):
            raise InputError("`forward` must return a tensor, or a flat tuple of them")
        return parts


class _Watch(TorchFunctionMode):  # type: ignore[misc]
    """Notes the ranges of drawn integers. On the meta device it skips the filling of weights, which is slow there."""

    def __init__(self) -> None:
        super().__init__()
        self.drawn: list[tuple[torch.Tensor, tuple[int, int]]] = []

    def __torch_function__(
        self, function: Callable[..., Any], _types: object, args: tuple[Any, ...] = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        if getattr(function, "__name__", "").endswith(("uniform_", "normal_")):
            filled = args[0] if args else kwargs["tensor"]
            if filled.is_meta:
                return filled
        result = function(*args, **kwargs)
        if function is torch.randint:
            ends = [each for each in (kwargs.get("low"), *args, kwargs.get("high")) if isinstance(each, int)]
            self.drawn.append((result, (ends[0] if len(ends) > 1 else 0, ends[-1] - 1)))
        return result


class Maker:
    def __init__(self, problem: Problem) -> None:
        with torch.device("meta"):
            self.names = run_module(problem.source, problem.file)
        getters = ast.Module(list(problem.getters.values()), [])
        exec(compile(getters, problem.file, "exec", dont_inherit=True), self.names)
        self.constants = [
            (each.name, compile(ast.unparse(each.value), problem.file, "eval")) for each in problem.constants
        ]

    def make(self, sizes: Sizes, device: str) -> Instance:
        """As KernelBench runs it, in training mode, but with no dropout and no running statistics."""
        with torch.device(device), _Watch() as watch:
            for name, code in self.constants:
                self.names[name] = sizes[name] if name in sizes else eval(code, self.names)
            model = self.names["Model"](*self.names["get_init_inputs"]())
            values = self.names["get_inputs"]()
        torch.func.replace_all_batch_norm_modules_(model)
        parameters = inspect.signature(model.forward).parameters.values()
        names = [each.name for each in parameters if each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD)]
        arguments = {names[i] if i < len(names) else f"input_{i}": value for i, value in enumerate(values)}
        ranges = {name: ends for name, value in arguments.items() for made, ends in watch.drawn if made is value}
        return Instance(model.eval().requires_grad_(False), arguments, ranges)
