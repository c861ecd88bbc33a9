"""One installed tree for all tests. It is moved to an awkward path, and its program is reached by a link."""

import atexit
import os
import subprocess
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("WARPSMITH_TEST_BUILD", ROOT / "build"))
TOOLKIT = Path((BUILD / "share/warpsmith/toolkit.txt").read_text().strip())

_temporary = tempfile.TemporaryDirectory()
atexit.register(_temporary.cleanup)
SCRATCH = Path(_temporary.name).resolve()
PREFIX = SCRATCH / "déjà installé"
WORK = SCRATCH / "work"
LINK = SCRATCH / "links/warpsmith"

# Without the component `toolkit`, as in a package.
for _component in ("program", "docs"):
    _cmake = os.environ.get("WARPSMITH_TEST_CMAKE", "cmake")
    subprocess.run(
        [_cmake, "--install", BUILD, "--prefix", SCRATCH / "first", "--component", _component],
        env=os.environ | {"DESTDIR": ""},
        stdout=subprocess.DEVNULL,
        check=True,
    )
(SCRATCH / "first").rename(PREFIX)
WORK.mkdir()
LINK.parent.mkdir()
LINK.symlink_to(PREFIX / "bin/warpsmith")

# No key, and no GPU.
ENVIRONMENT = {
    "PATH": f"{LINK.parent}:{os.environ['PATH']}",
    "HOME": str(SCRATCH / "home"),
    "CUDA_HOME": str(TOOLKIT),
    "CUDA_VISIBLE_DEVICES": "",
    "LD_LIBRARY_PATH": os.environ.get("LD_LIBRARY_PATH", ""),
}


def run(*line: str | Path, **variables: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(line, env=ENVIRONMENT | variables, cwd=WORK, capture_output=True, text=True, check=False)


def warpsmith(*arguments: str, **variables: str) -> subprocess.CompletedProcess[str]:
    return run(LINK, *arguments, **variables)
