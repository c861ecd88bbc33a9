"""The two formats differ only in keys that the other lacks, so one reader takes both. It runs none of their Python."""

import ast
import json
from pathlib import Path
from typing import Any

from ..dtypes import from_torch
from ..errors import InputError
from ..saved_text import read_text
from ..task import End, Imported, Scalar, Task, Tensor, free_name
from .axes import DEFAULT_SIZE, Axes
from .values import Values
from .workloads import read_workloads


def _dtype(name: str, entry: dict[str, Any]) -> str:
    dtype = from_torch(entry["dtype"])
    if dtype is None:
        raise InputError(f"`{name}` is {entry['dtype']}, which a task cannot hold")
    return dtype


def _shape(name: str, entry: dict[str, Any], axes: Axes) -> list[str]:
    extents = [str(extent) for extent in entry["shape"] or []]
    if unknown := [extent for extent in extents if not extent.isdigit() and extent not in axes.names]:
        raise InputError(f"the shape of `{name}` has `{unknown[0]}`, which is not an axis")
    return [axes.names.get(extent, extent) for extent in extents]


def _reference(source: str, arguments: list[str]) -> str:
    """Their `run` takes the inputs in order, and ours by name."""
    try:
        functions = {each.name: each for each in ast.parse(source).body if isinstance(each, ast.FunctionDef)}
    except SyntaxError as error:
        raise InputError(f"line {error.lineno} of its reference is not Python: {error.msg}") from None
    if "run" not in functions:
        raise InputError("its reference has no function `run`")
    text = source.rstrip() + "\n"
    if [each.arg for each in functions["run"].args.args] == arguments and "reference" not in functions:
        return text
    if "reference" in functions:
        raise InputError("its reference has a function `reference`, which warpsmith would call in place of `run`")
    return f"{text}\n\ndef reference({', '.join(arguments)}):\n    return run({', '.join(arguments)})\n"


def _names(*groups: dict[str, Any]) -> list[dict[str, str]]:
    """An axis may not be `weight`, which a workload has too."""
    taken = ["run", "reference"]
    renamed: list[dict[str, str]] = []
    for group in groups:
        renamed.append({})
        for name in group:
            taken.append(free_name(name, taken + ["weight"] * (group is groups[0])))
            renamed[-1][name] = taken[-1]
    return renamed


def _import(definition: dict[str, Any], file: Path, given: Path | None, ranges: dict[str, tuple[End, End]]) -> Imported:
    name, kind = definition["name"], definition.get("op_type") or ""
    if kind == "sampling":
        raise InputError("it samples at random, so it has no one right result")
    workloads = read_workloads(file, name, kind, given)
    axis_names, inputs, outputs = _names(definition["axes"], definition["inputs"], definition["outputs"])
    axes = Axes(definition["axes"], workloads.rows, axis_names)
    axes.constrain(definition.get("constraints") or [])
    values = Values(definition, axes, workloads)
    description = " ".join((definition.get("description") or name).split())
    task = Task(name, description, kind, workloads=axes.workloads)
    for theirs, ours in inputs.items():
        entry = definition["inputs"][theirs]
        dtype = _dtype(theirs, entry)
        if entry["shape"] is None:
            task.scalars.append(Scalar(ours, dtype, ranges.get(ours) or values.scalar_range(theirs, dtype)))
            continue
        task.tensors.append(Tensor(ours, _shape(theirs, entry, axes), dtype))
        if ours not in ranges:
            values.limit(theirs, task.tensors[-1])
    for theirs, ours in outputs.items():
        entry = definition["outputs"][theirs]
        task.tensors.append(Tensor(ours, _shape(theirs, entry, axes), _dtype(theirs, entry), "out"))
    task.axes = axes.in_order()

    notes = workloads.notes() + values.notes
    notes += [f"The task does not keep the constraint `{each}`; narrow it by hand." for each in axes.unheeded]
    if len(axes.totals) > 1:
        notes.append(
            f"{' and '.join(axes.totals)} are drawn apart, so a kernel may not rely on how their parts compare."
        )
    if not axes.has_workloads and any(axis.is_free for axis in task.axes):
        notes.append(f"No workloads were found, so sizes default to {DEFAULT_SIZE}. See --workloads and --set.")
    arguments = list(inputs.values())
    origin = {"benchmark": "definition", "name": name, "arguments": arguments}
    return Imported(task, _reference(definition["reference"], arguments), origin, notes)


def import_definition(file: Path, workloads: Path | None, ranges: dict[str, tuple[End, End]]) -> Imported:
    try:
        return _import(json.loads(read_text(file)), file, workloads, ranges)
    except json.JSONDecodeError as error:
        raise InputError(f"it is not JSON: {error.msg}", error.lineno) from None
    except RecursionError:
        raise InputError("it, or one of its workloads, is nested too deeply") from None
    except KeyError as error:
        raise InputError(f"it, or one of its workloads, lacks the key {error}") from None
    except (TypeError, AttributeError, ValueError, SyntaxError) as error:
        raise InputError(f"it is not a definition of SOL-ExecBench or flashinfer-bench ({error})") from None
