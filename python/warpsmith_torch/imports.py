"""Finds the problems under a path, and imports one."""

import importlib
import json
import math
import re
from pathlib import Path

from .definitions.importer import import_definition
from .errors import InputError, blame
from .expressions import value_of
from .saved_text import MOST_BYTES, read_text
from .server import Message, Reply
from .task import End, Imported, Task, identifier

_DEFINITION_KEYS = {"axes", "inputs", "outputs", "reference"}


def _is_problem(file: Path) -> bool:
    """By its text alone."""
    if file.suffix.lower() not in (".py", ".json") or not file.is_file() or file.stat().st_size > MOST_BYTES:
        return False
    text = read_text(file)
    if file.suffix.lower() == ".py":
        return all(re.search(rf"^{start}\b", text, re.MULTILINE) for start in ("class Model", "def get_inputs"))
    try:
        content = json.loads(text)
    except (ValueError, RecursionError):
        return file.name == "definition.json"
    return isinstance(content, dict) and set(content) >= _DEFINITION_KEYS


def _task_folder(file: Path) -> Path:
    return file.parent if file.name == "definition.json" else file.with_suffix("")


def _find(path: Path, output: str, run_python: bool) -> list[Message]:
    if not path.exists():
        raise InputError(f"{path} does not exist")
    if (path / "definition.json").is_file():
        path /= "definition.json"
    files = [path] if path.is_file() else [file for file in sorted(path.rglob("*")) if _is_problem(file)]
    if not files or files[0].suffix.lower() not in (".py", ".json"):
        raise InputError(f"{path} holds no KernelBench problem (.py) and no benchmark's definition (.json)")
    if not run_python and any(file.suffix.lower() == ".py" for file in files):
        raise InputError(
            "importing a KernelBench problem runs its Python, which has no sandbox and runs only if you ask\n"
            f"help: read {path}, then pass --run-python"
        )
    if path.is_file():
        return [{"source": str(path), "task": output or _task_folder(path.resolve()).name}]
    root = Path(output or f"{path.resolve().name}_tasks")
    return [{"source": str(file), "task": str(root / _task_folder(file).relative_to(path))} for file in files]


def _end(text: str) -> End:
    if re.fullmatch(r"[-+]?[0-9]+", text.strip()):
        return int(text)
    try:
        return float(text) if math.isfinite(float(text)) else text
    except ValueError:
        return text.strip()


def _ranges(flags: list[str]) -> dict[str, tuple[End, End]]:
    ranges = {}
    for flag in flags:
        parts = re.fullmatch(r"(\w+)=([^:]+):([^:]+)", flag)
        if parts is None:
            raise InputError(f"--range {flag}: write NAME=LOW:HIGH, such as `ids=0:vocab_size - 1`")
        ranges[parts[1]] = (_end(parts[2]), _end(parts[3]))
    return ranges


def _set_ranges(task: Task, ranges: dict[str, tuple[End, End]]) -> None:
    inputs = {each.name: each for each in task.tensors if each.is_input}
    scalars = {each.name: each for each in task.scalars}
    for name, ends in ranges.items():
        if name in inputs:
            inputs[name].range = ends
        elif name in scalars:
            scalars[name].range = ends
        else:
            raise InputError(f"--range: there is no input `{name}`; the inputs are {', '.join([*inputs, *scalars])}")


def _set_sizes(task: Task, flags: list[str]) -> None:
    axes = {axis.name: axis for axis in task.axes if axis.is_free}
    for name, _, text in (flag.partition("=") for flag in flags):
        if name not in axes:
            raise InputError(f"--set: no axis `{name}` can change; those that can are {', '.join(axes) or 'none'}")
        axis, size = axes[name], value_of(text, {})
        if size < axis.min or size % axis.multiple_of:
            raise InputError(f"--set: `{name}` must be at least {axis.min}, and a multiple of {axis.multiple_of}")
        axis.max = max(axis.max, size)
        for workload in task.workloads:
            workload[name] = size


def _import_problem(file: Path) -> Imported:
    importer = importlib.import_module(".kernelbench.importer", __package__)
    try:
        imported: Imported = importer.import_problem(file, read_text(file))
    except (Exception, SystemExit) as error:
        raise blame(error, str(file)) from None
    return imported


def _import(request: Message) -> Message:
    file, ranges = Path(request["file"]), _ranges(request["ranges"])
    try:
        if file.suffix.lower() == ".py":
            imported = _import_problem(file)
        else:
            imported = import_definition(file, Path(request["workloads"]) if request["workloads"] else None, ranges)
    except InputError as error:
        raise InputError(f"{file}{f':{error.line}' if error.line else ''}: {error}", error.line) from None
    _set_ranges(imported.task, ranges)
    _set_sizes(imported.task, request["sizes"])
    imported.task.category = identifier(imported.task.category) if imported.task.category else ""
    files = imported.files()
    for path in (Path(request["folder"], name) for name in files):
        if path.exists() and not request["force"]:
            raise InputError(f"{path} exists\nhelp: pass --force to replace it, or name another folder with -o")
    return {"files": files, "notes": imported.notes}


def answer(request: Message, _blobs: list[bytearray]) -> Reply:
    try:
        if "find" in request:
            return {"found": _find(Path(request["find"]), request["output"], request["run_python"])}, []
        return _import(request), []
    except OSError as error:
        raise InputError(f"cannot read {error.filename}: {error.strerror}") from None
