"""A task, as an importer writes it and as an exporter is told of it."""

import json
import keyword
import re
import textwrap
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from .dtypes import DTYPES

End = float | str  # Of a range: a number, or an expression.

LAUNCHER = "launch"

_CPP_WORDS = """alignas alignof and asm auto bool break case catch char class compl concept const constexpr continue
decltype default delete do double else enum explicit export extern false float for friend goto if inline int long
mutable namespace new noexcept not nullptr operator or private protected public register requires return short signed
sizeof static struct switch template this throw true try typedef typeid typename union unsigned using virtual void
volatile while xor"""
_RESERVED = {*_CPP_WORDS.split(), *keyword.kwlist, "stream", "min", "max", LAUNCHER}


def identifier(text: str) -> str:
    name = re.sub(r"\W+", "_", text, flags=re.ASCII).strip("_")
    return name if name[:1].isalpha() else f"t_{name}"


def free_name(wanted: str, taken: Iterable[str] = ()) -> str:
    """A name that C++, Python and a task file all take."""
    name, used = identifier(wanted), {*taken, *_RESERVED}
    while name in used:
        name += "_"
    return name


@dataclass
class Axis:
    name: str
    min: int
    max: int
    multiple_of: int = 1
    values: list[int] = field(default_factory=list)
    least: str = ""  # Ends that depend on earlier axes. If they are the same, the axis follows from those.
    most: str = ""

    @property
    def is_derived(self) -> bool:
        return bool(self.least) and self.least == self.most

    @property
    def is_free(self) -> bool:
        return self.min != self.max and not self.is_derived


@dataclass
class Tensor:
    name: str
    shape: list[str]
    dtype: str
    role: str = "in"
    range: tuple[End, End] | None = None
    keys: dict[str, Any] = field(default_factory=dict)  # Further ones, as the task file spells them.
    alignment: int = 256

    @property
    def is_input(self) -> bool:
        return self.role in ("in", "inout")


@dataclass
class Scalar:
    name: str
    dtype: str
    range: tuple[End, End]

    @property
    def is_fixed(self) -> bool:
        return self.range[0] == self.range[1]


@dataclass
class Task:
    name: str
    description: str = ""
    category: str = ""
    axes: list[Axis] = field(default_factory=list)
    tensors: list[Tensor] = field(default_factory=list)
    scalars: list[Scalar] = field(default_factory=list)
    workloads: list[dict[str, int]] = field(default_factory=list)

    @property
    def names(self) -> list[str]:
        return [each.name for group in (self.axes, self.tensors, self.scalars) for each in group]

    @property
    def given(self) -> list[str]:
        """The inputs, and then the scalars."""
        return [each.name for each in self.tensors if each.is_input] + [each.name for each in self.scalars]

    @property
    def variables(self) -> list[str]:
        """The same, less the scalars that never change."""
        fixed = {each.name for each in self.scalars if each.is_fixed}
        return [name for name in self.given if name not in fixed]


@dataclass
class Imported:
    task: Task
    reference: str
    origin: dict[str, Any]  # What an export back to the same benchmark needs.
    notes: list[str]

    def files(self) -> dict[str, str]:
        origin = json.dumps({"format": 1} | self.origin, indent=2) + "\n"
        return {"task.toml": _task_file(self.task, self.notes), "reference.py": self.reference, "origin.json": origin}


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{key} = {_toml(each)}" for key, each in value.items()) + " }"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(_toml, value)) + "]"
    if isinstance(value, str) and re.fullmatch(r"-?[0-9]+", value):
        return value
    return json.dumps(value, ensure_ascii=False).replace("\x7f", " ")


def _axis_entry(axis: Axis) -> object:
    if axis.is_derived:
        return axis.least
    if not axis.is_free:
        return axis.min
    steps = {"multiple_of": axis.multiple_of} if axis.multiple_of > 1 else {}
    return {"min": axis.least or axis.min, "max": axis.most or axis.max} | steps


def _tensor_entry(tensor: Tensor) -> object:
    entry = {"shape": tensor.shape, "dtype": tensor.dtype, "role": tensor.role, "range": tensor.range} | tensor.keys
    return {key: value for key, value in entry.items() if value not in (None, "f32", "in")}


def _scalar_entry(scalar: Scalar) -> object:
    return ({"value": scalar.range[0]} if scalar.is_fixed else {"range": scalar.range}) | {"dtype": scalar.dtype}


def _parameters(task: Task) -> dict[str, str]:
    """The launcher's, each with its C++ type. A size that never changes is the kernel's to know."""
    return (
        {each.name: f"{'const ' if each.role == 'in' else ''}{DTYPES[each.dtype].cuda}*" for each in task.tensors}
        | {axis.name: "int" for axis in task.axes if axis.min != axis.max}
        | {scalar.name: DTYPES[scalar.dtype].cuda for scalar in task.scalars}
        | {"stream": "cudaStream_t"}
    )


def _comment(text: str) -> list[str]:
    printable = "".join(character if character.isprintable() else " " for character in text)
    return textwrap.wrap(printable, 120, initial_indent="# ", subsequent_indent="#   ")


def _task_file(task: Task, notes: list[str]) -> str:
    parameters = _parameters(task)
    signature = ", ".join(f"{cpp} {name}" for name, cpp in parameters.items())
    lines = [line for note in notes for line in _comment(note)]
    lines += ["format = 1", f"description = {json.dumps(task.description, ensure_ascii=False)}"]
    lines += [f"category = {json.dumps(task.category)}"] if task.category else []
    lines += ['reference = "reference.py"', *_comment(f"kernel.cu is to define: void {LAUNCHER}({signature})")]
    lines += [f'call = "{LAUNCHER}({", ".join(parameters)})"']
    tables = {
        "axes": {axis.name: _axis_entry(axis) for axis in task.axes},
        "tensors": {tensor.name: _tensor_entry(tensor) for tensor in task.tensors},
        "scalars": {scalar.name: _scalar_entry(scalar) for scalar in task.scalars},
    }
    for title, entries in tables.items():
        lines += ["", f"[{title}]", *(f"{name} = {_toml(entry)}" for name, entry in entries.items())] if entries else []
    free = [axis.name for axis in task.axes if axis.is_free]
    distinct = [each for i, each in enumerate(task.workloads) if free and each not in task.workloads[:i]]
    for workload in distinct:
        count = task.workloads.count(workload)
        lines += ["", "[[workloads]]", *(f"{name} = {workload[name]}" for name in free)]
        lines += [f"weight = {count}"] if count > 1 else []
    return "\n".join(lines) + "\n"
