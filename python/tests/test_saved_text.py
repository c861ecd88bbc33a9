import tempfile
import unittest
from pathlib import Path

from warpsmith_torch.errors import InputError
from warpsmith_torch.expressions import value_of
from warpsmith_torch.saved_text import read_text
from warpsmith_torch.server import path_in


class SavedText(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.root = Path(folder.name)

    def test_every_encoding_and_line_end_gives_the_same_text(self) -> None:
        text = "# café\nx = 1\n"
        for file in (self.root / "problem.PY", self.root / "definition.json"):
            for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-32", "latin-1"):
                for end in ("\n", "\r\n", "\r"):
                    file.write_bytes(text.replace("\n", end).encode(encoding))
                    self.assertEqual(read_text(file), text, (encoding, end))

    def test_python_may_declare_its_encoding(self) -> None:
        text = "# coding: gbk\n# 核\n"
        (self.root / "problem.py").write_bytes(text.encode("gbk"))
        self.assertEqual(read_text(self.root / "problem.py"), text)

    def test_a_file_past_the_limit_is_refused(self) -> None:
        (self.root / "big.json").write_bytes(b" " * ((1 << 20) + 1))
        with self.assertRaisesRegex(InputError, "limit of 1 MiB"):
            read_text(self.root / "big.json", 1 << 20)

    def test_a_path_may_come_as_bytes(self) -> None:
        file = Path(path_in(list(bytes(self.root) + b"/caf\xe9")))
        self.assertEqual(bytes(file), bytes(self.root) + b"/caf\xe9")

    def test_expressions_shift_as_in_a_task_file(self) -> None:
        self.assertEqual(value_of("(1 << stages + 1) >> 2", {"stages": 4}), 8)
