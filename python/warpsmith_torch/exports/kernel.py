"""A verified file with its task, and how a call finds the axes from its tensors."""

import hashlib
import json
import re
import string
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..expressions import names_in, value_of
from ..server import path_in
from ..task import Axis, Scalar, Task, Tensor, identifier

# PyTorch's build takes these operators away, and the file was verified with them.
_RESTORED = ("HALF_OPERATORS", "HALF_CONVERSIONS", "BFLOAT16_CONVERSIONS", "HALF2_OPERATORS")
_SIZES_COMPARED = 64


@dataclass
class Export:
    output: str
    files: dict[str, str]  # By their paths.
    notes: list[str] = field(default_factory=list)


@dataclass
class Reading:
    """axis = (the tensor's extent - offset) * factor / divisor"""

    tensor: str
    dimension: int
    offset: int = 0
    factor: int = 1
    divisor: int = 1

    def text(self, extent: str, over: str) -> str:
        text = f"({extent} - {self.offset})" if self.offset else extent
        text += f" * {self.factor}" if self.factor != 1 else ""
        return text + (f" {over} {self.divisor}" if self.divisor != 1 else "")


def _inverse(extent: str, axis: Axis, tensor: str, dimension: int) -> Reading | None:
    """Of an extent that rises evenly with the axis."""
    if extent.strip() == axis.name:
        return Reading(tensor, dimension)
    if names_in(extent) != {axis.name} or axis.values:
        return None
    step = axis.multiple_of
    sizes = [*range(axis.min, axis.max, step)[:_SIZES_COMPARED], axis.max]
    extents = [value_of(extent, {axis.name: size}) for size in sizes]
    rise = extents[1] - extents[0]
    offset = extents[0] - rise * (axis.min // step)
    is_even = rise > 0 and all(
        each == offset + rise * (size // step) for size, each in zip(sizes, extents, strict=True)
    )
    return Reading(tensor, dimension, offset, step, rise) if is_even else None


class Kernel:
    def __init__(self, message: dict[str, Any]) -> None:
        entry = message["task"]
        self.task = Task(
            entry["name"],
            entry["description"],
            axes=[Axis(**each) for each in entry["axes"]],
            tensors=[Tensor(**each) for each in entry["tensors"]],
            scalars=[Scalar(**each) for each in entry["scalars"]],
            workloads=entry["workloads"],
        )
        self.name = identifier(self.task.name).lower()
        self.source = re.sub(r"^#(line|pragma warpsmith) .*\n", "", message["source"], flags=re.MULTILINE).lstrip("\n")
        self.declarations: str = message["declarations"].strip()
        self.setup: str = message["setup"].strip()
        self.call: str = message["call"]
        self.contract: str = message["contract"]
        self.evidence: str = message["evidence"]
        self.architecture: str = message["architecture"]
        self.include_folders: list[str] = message["include_folders"]
        self.verified_flags: list[str] = message["flags"]
        self.folder = Path(path_in(message["folder"]))
        if any(name in self.source for name in ("torch::Tensor", "at::Tensor")):
            raise InputError("the launcher takes PyTorch's tensors already: put the file in your extension as it is")

    @property
    def inputs(self) -> list[Tensor]:
        return [tensor for tensor in self.task.tensors if tensor.is_input]

    @property
    def outputs(self) -> list[Tensor]:
        return [tensor for tensor in self.task.tensors if tensor.role == "out"]

    def readings(self, tensors: list[Tensor]) -> dict[str, Reading | None]:
        """For each axis that can vary. None if no extent of these tensors gives it away."""
        readings = {}
        for axis in (each for each in self.task.axes if each.is_free):
            extents = [(extent, each.name, i) for each in tensors for i, extent in enumerate(each.shape)]
            extents.sort(key=lambda each: each[0].strip() != axis.name)
            found = (_inverse(extent, axis, tensor, i) for extent, tensor, i in extents)
            readings[axis.name] = next(filter(None, found), None)
        return readings

    def flags(self) -> list[str]:
        """For nvcc, less the architecture."""
        standard = "-std=c++20" if "--std=c++20" in self.verified_flags else "-std=c++17"
        flags = [standard, *(f"-U__CUDA_NO_{name}__" for name in _RESTORED)]
        flags += [flag for flag in self.verified_flags if not flag.startswith("--std=")]
        return flags + [f"-I{folder}" for folder in self.include_folders]

    def link_flags(self) -> list[str]:
        """The driver, for a launcher that makes tensor maps."""
        return ["-lcuda"] if re.search(r"\bcu[A-Z]\w*\s*\(", self.source) else []

    def notes(self) -> list[str]:
        folders = ", ".join(self.include_folders)
        return [f"Its headers could not be copied in, so the build reads them from {folders}."] if folders else []

    def digest(self, *texts: str) -> str:
        """Keeps two builds apart."""
        return hashlib.sha256(json.dumps([*texts, self.flags()]).encode()).hexdigest()[:10]

    def origin(self, benchmark: str) -> dict[str, Any] | None:
        """What `import` left beside the task, if it came from this benchmark."""
        file = self.folder / "origin.json"
        try:
            origin: dict[str, Any] = json.loads(file.read_bytes()) if file.exists() else {"format": 1}
            if origin["format"] != 1:
                raise InputError(f"{file} needs a newer warpsmith")
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise InputError(f"{file} cannot be read ({error}); import the task again") from None
        if origin.get("benchmark") != benchmark:
            return None
        if set(origin["arguments"]) | set(origin.get("weights", ())) != set(self.task.given):
            raise InputError(f"the task's inputs are no longer those that {file} lists; import it again")
        return origin


def fill(template: str, **fields: object) -> str:
    text = (Path(__file__).parent / "templates" / template).read_text("utf-8")
    return string.Template(text).substitute(fields)


def python_text(text: str) -> str:
    """A string literal that keeps its lines."""
    escaped = text.replace("\\", "\\\\").replace('"""', '\\"\\"\\"')
    return f'"""\\\n{escaped.rstrip()}\n"""'
