"""A folder with a tiny task, and a home whose cache all tests share."""

import atexit
import json
import os
import subprocess
import tempfile
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = os.environ.get("WARPSMITH_TEST_PROGRAM", str(ROOT / "build/warpsmith"))

_temporary = tempfile.TemporaryDirectory()
atexit.register(_temporary.cleanup)
FOLDER = Path(_temporary.name) / "my tâche"
FOLDER.mkdir()

# No key, and no GPU.
ENVIRONMENT = {name: os.environ[name] for name in ("PATH", "CUDA_HOME", "LD_LIBRARY_PATH") if name in os.environ}
ENVIRONMENT |= {"WARPSMITH_HOME": str(Path(_temporary.name) / "home"), "CUDA_VISIBLE_DEVICES": ""}

# Slow, since too few blocks take too many turns each.
KERNEL = """constexpr int TURNS = 256;
__global__ void twice_kernel(const float* x, float* y, int n) {
  const int stride = gridDim.x * blockDim.x;
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += stride) y[i] = 2 * x[i];
}
void twice(const float* x, float* y, int n) { twice_kernel<<<(n - 1) / (32 * TURNS) + 1, 32>>>(x, y, n); }
"""
(FOLDER / "kernel.cu").write_text(KERNEL)
(FOLDER / "-overrun.cu").write_text(KERNEL.replace("i < n", "i <= n"))
(FOLDER / "task.toml").write_text("""format = 1
call = "twice(x, y, n)"
axes = { n = { min = 1, max = 8192 } }
tensors = { x = { shape = ["n"] }, y = { shape = ["n"], role = "out" } }
workloads = [{ n = 8192 }]
""")


def command_json(*arguments: str) -> Any:
    line = [PROGRAM, *arguments, "--json"]
    return json.loads(subprocess.run(line, env=ENVIRONMENT, cwd=FOLDER, capture_output=True, check=False).stdout)


class Conversation:
    """A line of JSON in, a line out."""

    def __init__(self, *arguments: str) -> None:
        self.process = subprocess.Popen(
            [PROGRAM, *arguments], env=ENVIRONMENT, cwd=FOLDER, stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )

    def send(self, message: object) -> None:
        assert self.process.stdin
        self.process.stdin.write((message if isinstance(message, bytes) else json.dumps(message).encode()) + b"\n")
        self.process.stdin.flush()

    def receive(self) -> Any:
        assert self.process.stdout
        return json.loads(self.process.stdout.readline())

    def ask(self, message: object) -> Any:
        self.send(message)
        return self.receive()

    def close(self) -> list[Any]:
        """Ends the input, and returns what was still to come."""
        if self.process.returncode is not None:
            return []
        return [json.loads(line) for line in self.process.communicate(timeout=300)[0].splitlines()]
