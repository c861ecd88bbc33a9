import json
import struct
import tempfile
import unittest
from pathlib import Path
from typing import Any

from warpsmith_torch.definitions.importer import import_definition
from warpsmith_torch.errors import InputError
from warpsmith_torch.task import End, Imported

PAGED: dict[str, Any] = {
    "name": "paged",
    "op_type": "gather",
    "axes": {
        "len_indptr": {"type": "var"},
        "batch": {"type": "var"},
        "num_pages": {"type": "var"},
        "tokens": {"type": "var"},
        "width": {"type": "const", "value": 8},
        "area": {"type": "expr", "expression": "width ** 2"},
        "pairs": {"type": "expr", "expression": "batch // 2"},
    },
    "constraints": ["len_indptr == batch + 1", "tokens == kv_indptr[-1].item()", "quit()"],
    "inputs": {
        "z": {"shape": ["num_pages", "area", "2"], "dtype": "bfloat16"},
        "scale": {"shape": None, "dtype": "float32"},
        "kv_indptr": {"shape": ["len_indptr"], "dtype": "int32"},
        "kv_indices": {"shape": ["tokens"], "dtype": "int32"},
        "new": {"shape": [], "dtype": "float32"},
    },
    "outputs": {"y": {"shape": ["pairs"], "dtype": "float32"}},
    "reference": "raise SystemExit\ndef run(z, scale, kv_indptr, kv_indices, new): ...",
}


def workload(batch: int, **inputs: Any) -> dict[str, Any]:
    axes = {"len_indptr": batch + 1, "batch": batch, "num_pages": 50, "tokens": 99}
    return {"axes": axes, "inputs": {"scale": {"type": "scalar", "value": 0.5}} | inputs}


def blob(path: str) -> dict[str, str]:
    return {"type": "safetensors", "path": path, "tensor_key": "k"}


class Definitions(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.root = Path(folder.name)

    def write(self, path: str, text: str) -> Path:
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_text(text, "utf-8-sig")
        return self.root / path

    def imported(self, rows: list[Any], ranges: dict[str, tuple[End, End]] | None = None, **changes: Any) -> Imported:
        self.write("workload.jsonl", "\r\n".join(map(json.dumps, rows)))
        return import_definition(self.write("definition.json", json.dumps(PAGED | changes)), None, ranges or {})

    def test_axes_constraints_and_order_carry_over_and_no_python_runs(self) -> None:
        imported = self.imported([workload(4), workload(6), workload(4)])
        lines = imported.files()["task.toml"].split("\n")
        for line in (
            "batch = { min = 2, max = 6, multiple_of = 2 }",
            'len_indptr = "batch + 1"',
            "area = 64",
            'z = { shape = ["num_pages", "area", 2], dtype = "bf16" }',
            'kv_indptr = { shape = ["len_indptr"], dtype = "i32", structure = "offsets", total = "tokens" }',
            'kv_indices = { shape = ["tokens"], dtype = "i32", range = [0, "num_pages - 1"] }',
            "new_ = { shape = [] }",
            'scale = { value = 0.5, dtype = "f32" }',
            "weight = 2",
        ):
            self.assertIn(line, lines)
        self.assertEqual(imported.origin["arguments"], ["z", "scale", "kv_indptr", "kv_indices", "new_"])
        self.assertIn("def reference(z, scale, kv_indptr, kv_indices, new_):", imported.reference)
        self.assertIn("does not keep the constraint `quit()`", " ".join(imported.notes))

    def test_flashinfer_workloads_are_found_and_unwrapped(self) -> None:
        traces = [{"definition": name, "workload": workload(size)} for name, size in (("paged", 10), ("other", 12))]
        self.write("workloads/gather/paged.jsonl", "\n".join(map(json.dumps, traces)))
        imported = import_definition(self.write("definitions/gather/paged.json", json.dumps(PAGED)), None, {})
        self.assertEqual([each["batch"] for each in imported.task.workloads], [10])

    def test_offsets_have_a_part_and_distinct_indices_have_room(self) -> None:
        axes = PAGED["axes"] | {"pool_size": {"type": "var"}}
        inputs = PAGED["inputs"] | {"state_indices": {"shape": ["batch"], "dtype": "int32"}}
        rows = [{"axes": workload(size)["axes"] | {"pool_size": 9}} for size in (0, 4)]
        imported = self.imported(rows, axes=axes, inputs=inputs, constraints=["tokens == kv_indptr[-1]"])
        lines = imported.files()["task.toml"].split("\n")
        self.assertIn("len_indptr = { min = 2, max = 5 }", lines)
        self.assertIn('pool_size = { min = "batch", max = 9 }', lines)
        self.assertEqual(len(imported.task.workloads), 1)

    def test_the_misspelt_ratio_is_taken_with_a_warning(self) -> None:
        for key, count in (("required_match_ratio", 1), ("required_matched_ratio", 0)):
            notes = self.imported([workload(4) | {"tolerance": {key: 0.9}}]).notes
            self.assertEqual(sum("ignores" in note for note in notes), count)

    def test_a_path_may_not_leave_the_data_set(self) -> None:
        for path in ("/blob.safetensors", "blob/../../x"):
            with self.assertRaisesRegex(InputError, "outside its data set"):
                self.imported([workload(4, kv_indices=blob(path))])

    def test_unknown_integers_need_recorded_values_or_a_range(self) -> None:
        inputs = {"counts": {"shape": ["batch"], "dtype": "int32"}}
        rows = [workload(4, counts=blob("counts.safetensors"))]
        self.write("counts.safetensors", "version https://git-lfs.github.com/spec/v1\n")
        with self.assertRaisesRegex(InputError, "--range counts=LOW:HIGH"):
            self.imported(rows, inputs=inputs)
        self.imported(rows, {"counts": (0, 9)}, inputs=inputs)
        header = json.dumps({"k": {"dtype": "I32", "shape": [2], "data_offsets": [0, 8]}}).encode()
        (self.root / "counts.safetensors").write_bytes(
            struct.pack("<Q", len(header)) + header + struct.pack("<2i", 7, 3)
        )
        self.assertEqual(self.imported(rows, inputs=inputs).task.tensors[0].range, (3, 7))

    def test_what_cannot_be_judged_is_refused(self) -> None:
        cases: dict[str, dict[str, Any]] = {
            "samples at random": {"op_type": "sampling"},
            "float4_e2m1": {"outputs": {"y": {"shape": [], "dtype": "float4_e2m1"}}},
            "not an axis": {"outputs": {"y": {"shape": ["other"], "dtype": "float32"}}},
            "not whole-number": {"axes": {"a": {"type": "expr", "expression": "quit()"}}},
            "defined by itself": {"axes": PAGED["axes"] | {"a": {"type": "expr", "expression": "a + 1"}}},
            "no function `run`": {"reference": "x = 1"},
            "not a definition": {"axes": 3},
        }
        for message, changes in cases.items():
            with self.assertRaisesRegex(InputError, message):
                self.imported([workload(4)], **changes)
