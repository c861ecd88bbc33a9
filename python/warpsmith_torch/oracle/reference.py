"""Finds the function of a reference.py, gives it the task's values by name, and checks what it returns."""

import difflib
import inspect
import sys
import types
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from ..errors import InputError

_NAMES = ("reference", "run", "forward")


@dataclass(frozen=True)
class Output:
    name: str
    shape: tuple[int, ...]
    dtype: torch.dtype
    is_input: bool = False


def run_module(source: str, file: str) -> dict[str, Any]:
    """The file's globals. Its own folder is searched for what it imports, after the installed packages."""
    module = sys.modules["warpsmith_task"] = types.ModuleType("warpsmith_task")
    module.__file__ = file
    if (folder := str(Path(file).parent)) not in sys.path:
        sys.path.append(folder)
    exec(compile(source, file, "exec", dont_inherit=True), vars(module))
    return vars(module)


class Reference:
    def __init__(self, source: str, file: str, launcher: str = "") -> None:
        self.names = run_module(source, file)
        own = [
            name
            for name, value in self.names.items()
            if inspect.isfunction(value) and value.__module__ == self.names["__name__"] and not name.startswith("_")
        ]
        chosen = [name for name in (*_NAMES, launcher) if callable(self.names.get(name))] or (own * (len(own) == 1))
        if not chosen:
            raise InputError("it has no function `run`; define one that takes the task's inputs by name")
        self.function: Callable[..., Any] = self.names[chosen[0]]
        self.parameters = inspect.signature(self.function).parameters

    def bind(self, values: Mapping[str, Any], outputs: list[Output]) -> tuple[list[Any], dict[str, Any]]:
        """An output that the function names is made for it, as zeros."""
        blanks = {
            output.name: torch.zeros(output.shape, dtype=output.dtype)
            for output in outputs
            if output.name in self.parameters and not output.is_input
        }
        known = {**values, **blanks}
        positional: list[Any] = []
        named: dict[str, Any] = {}
        for name, parameter in self.parameters.items():
            if parameter.kind is parameter.VAR_KEYWORD:
                named |= {key: value for key, value in known.items() if key not in self.parameters}
            elif name in known and parameter.kind is parameter.POSITIONAL_ONLY:
                positional.append(known[name])
            elif name in known:
                named[name] = known[name]
            elif parameter.default is parameter.empty:
                close = difflib.get_close_matches(name, known, 1)
                hint = f"did you mean `{close[0]}`?" if close else f"its names are {', '.join(known)}"
                line = inspect.unwrap(self.function).__code__.co_firstlineno if inspect.isfunction(self.function) else 0
                raise InputError(f"the task has no `{name}` to give to `{self.function.__name__}`; {hint}", line)
        return positional, named

    def __call__(self, values: Mapping[str, Any], outputs: list[Output]) -> list[torch.Tensor]:
        positional, named = self.bind(values, outputs)
        given = dict(zip(self.parameters, positional, strict=False)) | named
        results = given | _by_name(self.function(*positional, **named), outputs, set(given))
        return [_checked(results.get(output.name), output) for output in outputs]


def _by_name(result: object, outputs: list[Output], given: set[str]) -> dict[str, Any]:
    """It may leave out the outputs that it was given, and wrote in place."""
    if isinstance(result, dict):
        return result
    parts = [] if result is None else list(result) if isinstance(result, tuple | list) else [result]
    names = [output.name for output in outputs]
    for wanted in (names, [name for name in names if name not in given]):
        if len(parts) == len(wanted):
            return dict(zip(wanted, parts, strict=True))
    raise InputError(f"it returns {len(parts)} values, and the task's outputs are, in order: {', '.join(names)}")


def _checked(value: object, output: Output) -> torch.Tensor:
    if value is None:
        raise InputError(f"it gives nothing for the output `{output.name}`")
    tensor = torch.as_tensor(value).detach()
    if [size for size in tensor.shape if size != 1] != [size for size in output.shape if size != 1]:
        raise InputError(
            f"it gives `{output.name}` the shape {list(tensor.shape)}, not the task's {list(output.shape)}"
        )
    if tensor.is_complex() or (tensor.is_floating_point() and not output.dtype.is_floating_point):
        raise InputError(f"it gives `{output.name}` as {tensor.dtype}, and the task has {output.dtype}")
    return tensor.to(output.dtype)
