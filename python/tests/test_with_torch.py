import importlib
import importlib.util
import struct
import unittest
from pathlib import Path
from typing import Any

from warpsmith_torch.errors import InputError
from warpsmith_torch.task import Imported

needs_torch = unittest.skipUnless(importlib.util.find_spec("torch"), "needs PyTorch: set WARPSMITH_PYTHON")


def called(source: str, values: list[float], in_place: bool = False) -> tuple[list[float], bool]:
    """The reference's output for one input `x`, and whether it computes."""
    x = {"name": "x", "dtype": "f64", "shape": [len(values)]}
    request = {"source": "import torch\n" + source, "file": "reference.py", "launcher": "", "gpu": None}
    settings = {"in_float64": True, "allows_tf32": False, "axes": {"n": len(values)}, "scalars": []}
    tensors = {"inputs": [x], "outputs": [x if in_place else x | {"name": "y"}]}
    answer = importlib.import_module("warpsmith_torch.oracle.requests").answer
    reply, (blob,) = answer(request | settings | tensors, [bytearray(struct.pack(f"{len(values)}d", *values))])
    return list(blob.cast("d")), reply["computes"]


def imported(layers: str, forward: str, inputs: str = "torch.rand(batch, channels, length)") -> Imported:
    source = f"""import torch
from torch import nn
class Model(nn.Module):
    def __init__(self, channels):
        super().__init__()
        self.layers = nn.Sequential({layers})
    def forward(self, x, labels=None):
        return {forward}
batch, channels, length = 4096, 64, 65536
def get_inputs():
    return [{inputs}]
def get_init_inputs():
    return [channels]
"""
    importer = importlib.import_module("warpsmith_torch.kernelbench.importer")
    result: Imported = importer.import_problem(Path("problem.py"), source)
    return result


@needs_torch
class References(unittest.TestCase):
    def test_casts_do_not_round_but_one_to_fp8_does(self) -> None:
        value = 1 + 2**-40
        for body in ("x.float().half()", "x.to(torch.bfloat16)", "torch.zeros(n, dtype=torch.float32).copy_(x)"):
            self.assertEqual(called(f"def run(x, n): return {body}", [value]), ([value], False))
        self.assertEqual(called("def run(x): return x.to(torch.float8_e4m3fn).float()", [value]), ([1.0], True))

    def test_outputs_are_returned_named_or_written_in_place(self) -> None:
        for source in ("def any_name(x): return 2 * x", "def run(x): return {'y': 2 * x}", "def run(y, x): y += 2 * x"):
            self.assertEqual(called(source, [1, -2]), ([2, -4], True))
        self.assertEqual(called("def run(x): x.neg_()", [1], in_place=True), ([-1], False))

    def test_a_fault_is_named(self) -> None:
        faults = {
            "def run(xs): return xs": "did you mean `x`",
            "def run(x): return x, x": "returns 2 values",
            "def run(x): return x[1:]": r"the shape \[1\], not the task's \[2\]",
            "def run(x): return torch.rand_like(x)": "draws random numbers",
            "def run(x): return x.view(torch.int32)": "reads the bits",
            "import no_such_module": "ModuleNotFoundError",
            "def run(x): raise SystemExit": "SystemExit",
        }
        for source, message in faults.items():
            with self.assertRaisesRegex(InputError, message):
                called(source, [1, 2])


@needs_torch
class Problems(unittest.TestCase):
    def test_weights_become_inputs_and_training_layers_are_tamed(self) -> None:
        layers = "nn.Conv1d(channels, 8, 3, 2, groups=4, bias=False), nn.BatchNorm1d(8), nn.Dropout()"
        result = imported(layers, "self.layers(x)")
        self.assertEqual(
            {each.name: each.shape for each in result.task.tensors if each.range is None},
            {
                "x": ["batch", "channels", "length"],
                "layers_0_weight": ["8", "channels / 4", "3"],
                "layers_1_weight": ["8"],
                "layers_1_bias": ["8"],
                "out": ["batch", "8", "(length - 1) / 2"],
            },
        )
        self.assertRegex(" ".join(result.notes), "batch's own statistics.*Dropout is left out")

    def test_inputs_are_signed_where_the_operation_allows(self) -> None:
        ranges: dict[str, Any] = {"x.tanh()": None, "x.cumprod(2)": (-1, 1), "x.log()": (1e-6, 1)}
        for forward, ends in ranges.items():
            self.assertEqual(imported("", forward).task.tensors[0].range, ends)

    def test_labels_stay_integers_below_their_axis(self) -> None:
        inputs = "torch.rand(batch, channels), torch.randint(0, channels, (batch,))"
        labels = imported("", "nn.functional.cross_entropy(x, labels)", inputs).task.tensors[1]
        self.assertEqual((labels.dtype, labels.range), ("i64", (0, "channels - 1")))

    def test_a_random_forward_is_refused(self) -> None:
        with self.assertRaisesRegex(InputError, "draws random numbers"):
            imported("", "x + torch.randn_like(x)")
