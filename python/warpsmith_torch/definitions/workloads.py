"""Reads a definition's workloads: bare as in SOL-ExecBench, or each inside a trace as in flashinfer-bench."""

import array
import json
import struct
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

from ..errors import InputError
from ..saved_text import read_text

_ARRAY_CODES = {"I8": "b", "I16": "h", "I32": "i", "I64": "q"}
_MOST_BLOB_BYTES = 64 << 20
_MOST_WORKLOAD_BYTES = 256 << 20
_FOLDERS_UP = 4


@dataclass
class Workloads:
    file: Path | None = None
    rows: list[dict[str, Any]] = field(default_factory=list)
    has_empty: bool = False

    def sources(self, name: str) -> list[dict[str, Any]]:
        """How each workload makes this input."""
        return [row["inputs"][name] for row in self.rows if name in row.get("inputs", {})]

    def recorded_ends(self, name: str) -> tuple[int, int] | None:
        """Of the integers that the workloads' files hold for it, if any file is at hand."""
        sources = [each for each in self.sources(name) if each["type"] == "safetensors"]
        found = [(self._blob(each["path"]), each["tensor_key"]) for each in sources]
        ends = [end for path, key in found if path is not None for end in _ends_in(path, key)]
        return (min(ends), max(ends)) if ends else None

    def _blob(self, path: str) -> Path | None:
        roots = list(self.file.resolve().parents)[:_FOLDERS_UP] if self.file else []
        return next((root / path for root in roots if (root / path).is_file()), None)

    def notes(self) -> list[str]:
        kinds = {source["type"] for row in self.rows for source in row.get("inputs", {}).values()}
        limits = {key for row in self.rows for key in row.get("tolerance") or {}}
        notes = {
            "Workloads with a size of 0 are left out.": self.has_empty,
            "The workloads' recorded tensors are not used: values are drawn as [tensors] says.": "safetensors" in kinds,
            "The definition's own generator of inputs is not used; check that [tensors] allows no more.": "custom"
            in kinds,
            "The workloads' tolerances are not used: the error allowed is derived from the types.": bool(limits),
            "A workload spells `required_match_ratio`, which SOL-ExecBench ignores.": "required_match_ratio" in limits,
        }
        return [note for note, applies in notes.items() if applies]


def _ends_in(path: Path, key: str) -> list[int]:
    """Empty for a Git LFS pointer, whose first bytes are no header's length."""
    with path.open("rb") as file:
        (length,) = struct.unpack("<Q", file.read(8).ljust(8, b"\xff"))
        if length > _MOST_BLOB_BYTES:
            return []
        entry = json.loads(file.read(length))[key]
        start, end = entry["data_offsets"]
        if entry["dtype"] not in _ARRAY_CODES or not 0 < end - start <= _MOST_BLOB_BYTES:
            return []
        file.seek(start, 1)
        values = array.array(_ARRAY_CODES[entry["dtype"]], file.read(end - start))
    return [min(values), max(values)]


def _usual_file(definition: Path, name: str, kind: str) -> Path | None:
    places = [definition.parent / "workload.jsonl"] if definition.name == "definition.json" else []
    leaf = Path(name).name + ".jsonl"
    for root in list(definition.resolve().parents)[:_FOLDERS_UP]:
        places += [root / "workloads" / Path(kind).name / leaf, root / "workloads" / leaf]
    return next(filter(Path.is_file, places), None)


def read_workloads(definition: Path, name: str, kind: str, given: Path | None) -> Workloads:
    workloads = Workloads(given or _usual_file(definition, name, kind))
    lines = read_text(workloads.file, _MOST_WORKLOAD_BYTES).split("\n") if workloads.file else []
    for number, line in enumerate(lines, 1):
        try:
            row = json.loads(line) if line.strip() else None
        except ValueError as error:
            raise InputError(f"line {number} of {workloads.file} is not JSON ({error})") from None
        if row is None or row.get("definition", name) != name:
            continue
        workloads.rows.append(row.get("workload", row))
        for source in workloads.rows[-1].get("inputs", {}).values():
            path = PurePosixPath(source.get("path", ""))
            if path.is_absolute() or ".." in path.parts:
                raise InputError(f"line {number} of {workloads.file} names {path}, which is outside its data set")
    workloads.has_empty = not all(all(row["axes"].values()) for row in workloads.rows)
    workloads.rows = [row for row in workloads.rows if all(row["axes"].values())]
    return workloads
