"""A folder in which the pages' commands find the files that they name."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from manual import ROOT, block_with
from scripted_model import ScriptedModel

PROGRAM = Path(os.environ.get("WARPSMITH_TEST_PROGRAM", ROOT / "build/warpsmith"))
STAND_INS = Path(__file__).parent / "stand_ins"
KERNEL = (STAND_INS / "kernel.cu").read_text()

# One tiny kernel goes by every name, since a real one would take a minute for each command.
TASKS = ["tasks/softmax", "softmax", "my_task", "kernels/attention", "kernels/moe"]
BARE_FILES = ["my_file.cu", "my.cu", "roots.cu", "kernels/norm.cu", "kernels/softmax/kernel.cu", "my_model/softmax.cu"]
FEW_TRIES = "max_candidates = 1\nmax_tunings = 1\n"


class Workplace:
    def __init__(self):
        self.temporary = tempfile.TemporaryDirectory()
        top = Path(self.temporary.name)
        self.folder = top / "work"
        self.model = ScriptedModel(f"Give each thread one element.\n```cuda\n{KERNEL.replace('= 64', '= 1')}```\n")
        for link in (top / "bin/warpsmith", self.folder / "scripts/run"):
            link.parent.mkdir(parents=True)
            link.symlink_to(PROGRAM)
        (self.folder / "build").symlink_to(PROGRAM.parent)
        kept = [name for name in os.environ if name in ("CUDA_HOME", "LD_LIBRARY_PATH") or name.endswith("SAN_OPTIONS")]
        self.environment = {name: os.environ[name] for name in kept} | self.model.environment()
        self.environment |= {
            "PATH": f"{top / 'bin'}:{os.environ['PATH']}",
            "WARPSMITH_HOME": str(top / "home"),
            "CUDA_VISIBLE_DEVICES": "",
        }

    def write(self, name, text):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(text, encoding="utf-8")

    def add_stand_ins(self):
        for name in TASKS:
            shutil.copytree(STAND_INS, self.folder / name)
        for name in BARE_FILES:
            self.write(name, KERNEL)
        self.write("src/runner.cu", KERNEL.replace("twice(", "runSgemmWarptiling("))
        self.write("gemm/utils.cu", KERNEL.replace("twice(", "run_sgemm("))
        self.write("warpsmith.toml", "format = 1\n" + FEW_TRIES)
        self.write("night.toml", block_with("docs/campaigns.md", "toml", "tasks =") + FEW_TRIES)
        self.write("list.csv", block_with("docs/configurations.md", "", "BLOCK,TILE"))

    def run(self, command):
        """Standard error is part of `stdout`."""
        return subprocess.run(
            ["sh", "-c", command],
            cwd=self.folder,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            check=False,
        )

    def close(self):
        self.model.close()
        self.temporary.cleanup()
