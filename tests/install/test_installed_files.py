import json
import os
import shutil
import unittest
from pathlib import Path

from installed_tree import PREFIX, SCRATCH, run, warpsmith


class InstalledFiles(unittest.TestCase):
    def test_they_verify_a_shipped_task_from_another_folder(self) -> None:
        result = warpsmith("verify", str(PREFIX / "share/warpsmith/doctor_task"), "--json")
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)
        answer = json.loads(result.stdout)
        self.assertEqual(answer["verdict"], "correct")
        # If the helper program could not start, nvcc would quietly take over.
        self.assertEqual(answer["compiler"], "nvrtc")

    def test_none_is_a_link_a_leftover_or_a_solution(self) -> None:
        for path in PREFIX.rglob("*"):
            self.assertFalse(path.is_symlink(), path)
            self.assertNotRegex(path.name, r"^\.|__pycache__|\.optimized\.|^solutions$|^toolkit\.txt$")

    def test_a_program_that_is_replaced_as_it_runs_still_starts_workers(self) -> None:
        program = PREFIX / "bin/warpsmith"
        with program.open("rb") as old:
            Path(shutil.copy(program, SCRATCH / "upgrade")).replace(program)
            result = run(f"/proc/{os.getpid()}/fd/{old.fileno()}", "verify", PREFIX / "share/warpsmith/doctor_task")
        self.assertEqual(result.returncode, 0, result.stderr)

    def test_a_copy_of_the_program_alone_says_what_is_missing(self) -> None:
        # The data folder is beside it, as under ~/.local.
        for folder in ("bin", "share/warpsmith/runs"):
            (SCRATCH / "alone" / folder).mkdir(parents=True)
        result = run(shutil.copy(PREFIX / "bin/warpsmith", SCRATCH / "alone/bin"), "verify", "transpose")
        self.assertEqual(result.returncode, 3)
        self.assertIn("move the installed tree whole", result.stderr)
