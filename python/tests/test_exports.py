import ast
import json
import re
import tempfile
import unittest
from pathlib import Path
from typing import Any

from warpsmith_torch.errors import InputError
from warpsmith_torch.exports import model_new, solution, torch_op
from warpsmith_torch.exports.kernel import Kernel

SOURCE = '/* One pass. */\n__global__ void k() { printf("a\\n""" "/* kept */"); }\n'
MODEL = '''
import torch.nn as nn
import torch.nn.functional as F
class Model(nn.Module):
    """Its forward pass."""
    def __init__(self, n):
        super(Model, self).__init__()
        self.layers = nn.Sequential(nn.Linear(n, n))
    def forward(self, x):
        return F.relu(self.layers(x))
'''


def kernel(inputs: dict[str, str], outputs: dict[str, str], folder: str = "/none", **changes: Any) -> Kernel:
    """Each tensor has one extent, over the axis n."""
    roles = {"in": inputs, "out": outputs}
    task = {
        "name": "7_My op",
        "description": "",
        "axes": [{"name": "n", "min": 4, "max": 64, "multiple_of": 4}],
        "tensors": [
            {"name": name, "shape": [extent], "dtype": "f32", "role": role}
            for role, tensors in roles.items()
            for name, extent in tensors.items()
        ],
        "scalars": [],
        "workloads": [{"n": 64}],
    }
    texts = dict.fromkeys(("declarations", "setup", "contract", "evidence"), "")
    built = {"architecture": "sm_90a", "include_folders": [], "flags": ["-DA=1,2"], "folder": folder}
    return Kernel({"task": task, "source": SOURCE, "call": "launch(stream)"} | texts | built | changes)


class Exports(unittest.TestCase):
    def test_an_axis_is_read_from_a_shape_or_else_asked_for(self) -> None:
        for extent, wanted in (("n / 4 + 1", "n = (x.size(0) - 1) * 4;"), ("n / 8", "(Tensor x, int n) -> Tensor")):
            files = torch_op.export([kernel({"x": extent}, {"y": "n"})], "op").files
            self.assertIn(wanted, files["op/t_7_my_op_binding.cpp"])
            ast.parse(files["op/__init__.py"])

    def test_a_launcher_without_a_stream_is_ordered_with_the_current_one(self) -> None:
        for call, takes in (("launch(stream)", "true"), ("launch(streams)", "false")):
            files = torch_op.export([kernel({"x": "n"}, {"y": "n"}, call=call)], "op").files
            self.assertIn(f"takes_stream = {takes};", files["op/t_7_my_op_kernel.cu"])

    def test_a_backward_task_is_joined_by_names(self) -> None:
        forward = kernel({"x": "n", "w": "n"}, {"y": "n"})
        text = torch_op.export([forward, kernel({"dy": "n", "y": "n"}, {"grad_x": "n"})], "op").files["op/__init__.py"]
        ast.parse(text)
        for part in ("_backward.default(gradients[0].contiguous(), y)", "return grad_x, None", "no gradient for w"):
            self.assertIn(part, text)
        with self.assertRaisesRegex(InputError, "nothing for the backward task's `mean`"):
            torch_op.export([forward, kernel({"mean": "n"}, {"dx": "n"})], "op")
        with self.assertRaisesRegex(InputError, "`dz` is no input's gradient"):
            torch_op.export([forward, kernel({"dy": "n"}, {"dz": "n"})], "op")

    def test_model_new_keeps_the_constructor_and_the_source(self) -> None:
        with tempfile.TemporaryDirectory() as folder:
            origin = {"benchmark": "kernelbench", "model": MODEL, "arguments": ["x"], "weights": {"w": "layers.0.bias"}}
            Path(folder, "origin.json").write_text(json.dumps({"format": 1} | origin))
            text = model_new.export([kernel({"x": "n", "w": "n"}, {"y": "n"}, folder)], "m.py").files["m.py"]
            with self.assertRaisesRegex(InputError, "no longer those"):
                model_new.export([kernel({"x": "n"}, {"y": "n"}, folder)], "m.py")
        for part in ("super(ModelNew, self)", "nn.Linear(n, n)", "self.layers[0].bias.detach().contiguous()"):
            self.assertIn(part, text)
        self.assertIsNone(re.search(r"\bpass\b|\btry\b|functional", text))
        embedded = next(each.value for each in ast.parse(text).body if isinstance(each, ast.Assign))
        self.assertIn(SOURCE.split("\n")[1], ast.literal_eval(embedded))
        with self.assertRaisesRegex(InputError, "the word `pass`"):
            model_new.export([kernel({"x": "n"}, {"y": "n"}, source="int pass;")], "m.py")

    def test_a_solution_has_the_verified_flags_and_the_definitions_order(self) -> None:
        with tempfile.TemporaryDirectory() as folder:
            origin = {"format": 1, "benchmark": "definition", "name": "theirs", "arguments": ["b", "a"]}
            Path(folder, "origin.json").write_text(json.dumps(origin))
            made = json.loads(solution.export([kernel({"a": "1", "b": "1"}, {"y": "n"}, folder)], "s").files["s"])
        flags = made["spec"]["compile_options"]["cuda_cflags"]
        self.assertEqual((made["definition"], flags[-1]), ("theirs", "'-DA=1\\,2'"))
        self.assertNotIn("--use_fast_math", flags)
        self.assertIn("void run(at::Tensor b, at::Tensor a, at::Tensor y)", made["sources"][0]["content"])
