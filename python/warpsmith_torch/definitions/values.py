"""What a definition's inputs may hold. The formats do not say, so this goes by names, and says when it has."""

import re
import struct
from typing import Any

from ..dtypes import is_float
from ..errors import InputError
from ..task import End, Tensor
from .axes import Axes
from .workloads import Workloads

# Floats that make sense only in a part of their range. SOL-ExecBench also makes a norm's weights ones and its biases
# zeros, with which a kernel that ignored them would pass.
_FLOAT_RANGES: list[tuple[str, tuple[End, End]]] = [
    (r"(.*_)?(rstd|std|variance|var)\d*", (0.1, 4.0)),
    (r"(rope_|freqs_)?(cos|sin)(_cached)?|cos_sin_cache", (-1.0, 1.0)),
    (r"probs|(attn|attention|routing)_weights", (0.0, 1.0)),
]
_DECAY_RANGES: dict[str, tuple[End, End]] = {
    "A": (-1.0, -0.001),
    "A_log": (-5.0, -1.0),
    "g": (-5.0, 0.0),
    "A_cumsum": (-5.0, 0.0),
}

# Integers by their names: the axis that they count along, the least of them, and whether they must all differ.
_INDICES = [
    (r"kv_indices|sparse_indices|block_table|page_table|page_ids", r"num_pages|num_blocks", 0, False),
    (r".*last_page_len", r"page_size", 1, False),
    (r"positions?|position_ids", r"max_seq_len|max_position.*", 0, False),
    (r".*state.*_indices", r"pool_size|.*cache_size", 0, True),
    (r"topk_(ids|idx|indices)|expert_(ids|indices)|selected_experts", r"(num|n)_(routed_)?experts", 0, False),
    (r"(input|token)_ids|labels|targets?", r"vocab_size|num_classes", 0, False),
]


class Values:
    def __init__(self, definition: dict[str, Any], axes: Axes, workloads: Workloads) -> None:
        self.axes = axes
        self.workloads = workloads
        self.decays = re.search(r"\bexp\b", definition["reference"]) is not None
        self.notes: list[str] = []

    def scalar_range(self, name: str, dtype: str) -> tuple[End, End]:
        values = [each["value"] for each in self.workloads.sources(name) if each["type"] == "scalar"]
        if values:
            is_one_float = dtype == "f32" and len({struct.pack("f", value) for value in values}) == 1
            return min(values), min(values) if is_one_float else max(values)
        if not is_float(dtype):
            raise InputError(f"no workload gives `{name}` a value\nhelp: pass --range {name}=LOW:HIGH")
        self.notes.append(f"No workload gives `{name}` a value, so its range is a guess.")
        return 0.01, 1.0

    def limit(self, name: str, tensor: Tensor) -> None:
        """`name` is the definition's."""
        if name in self.axes.totals:
            tensor.keys |= {"structure": "offsets", "total": self.axes.totals[name]}
            self.axes.raise_min(tensor.shape[-1], "2")
        elif is_float(tensor.dtype):
            by_name = (ends for pattern, ends in _FLOAT_RANGES if re.fullmatch(pattern, name))
            tensor.range = next(by_name, _DECAY_RANGES.get(name) if self.decays else None)
            self.notes += [f"The range of `{name}` goes by its name."] if tensor.range else []
        elif tensor.dtype != "bool" and not self._limit_index(name, tensor):
            self._limit_number(name, tensor)

    def _limit_index(self, name: str, tensor: Tensor) -> bool:
        for pattern, counted, least, is_unique in _INDICES:
            axis = next((ours for theirs, ours in self.axes.names.items() if re.fullmatch(counted, theirs)), None)
            if axis is not None and re.fullmatch(pattern, name):
                recorded = self.workloads.recorded_ends(name)
                tensor.range = (min(least, recorded[0]) if recorded else least, axis if least else f"{axis} - 1")
                if is_unique:
                    tensor.keys["structure"] = "unique"
                    self.axes.raise_min(axis, " * ".join(tensor.shape))
                self.notes.append(f"By its name, `{name}` counts along `{axis}`.")
                return True
        return False

    def _limit_number(self, name: str, tensor: Tensor) -> None:
        kinds = {each["type"] for each in self.workloads.sources(name)}
        if (recorded := self.workloads.recorded_ends(name)) is not None:
            tensor.range = recorded
            self.notes.append(f"The range of `{name}` is that of its recorded values. If it is an index, mend that.")
        elif kinds == {"random"} and not re.search(r"ind(ex|ices|ptr)|idx|ids|len|offset|table", name):
            tensor.range = None if tensor.dtype == "i8" else (-1024, 1023)
        elif tensor.dtype != "i8":
            raise InputError(
                f"nothing says which integers `{name}` may hold\nhelp: pass --range {name}=LOW:HIGH, where an end may "
                f"be an expression over {', '.join(self.axes.names.values())}"
            )
