"""How the toolkit and the compiler are found, and what `doctor` says when they are not. The toolkits are hollow."""

import json
import tempfile
import unittest
from pathlib import Path
from typing import Any

from installed_tree import SCRATCH, warpsmith


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)


def make_toolkit(home: Path, version: int = 13000, below: str = "", has_nvrtc: bool = True) -> Path:
    write(home / "bin/nvcc", "#!/bin/sh\n")
    write(home / below / "include/cuda_runtime_api.h", f"#define CUDART_VERSION {version}\n")
    write(home / below / "include/crt/host_config.h", "#if __GNUC__ > 93\n")
    (home / below / "include/cuda/std").mkdir(parents=True)
    if has_nvrtc:
        write(home / below / "lib/libnvrtc.so.13", "")
    return home


class Doctor(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(tempfile.mkdtemp(dir=SCRATCH))
        # It fails, which spares the checks that compile.
        write(self.folder / "bin/g++-93", "#!/bin/sh\necho cannot find -lc >&2\nexit 1\n")
        (self.folder / "bin/g++").symlink_to("g++-93")

    def checks(self, *path: Path, cuda_home: Path | str = "") -> Any:
        result = warpsmith(
            "doctor",
            "--json",
            PATH=":".join(str(prefix / "bin") for prefix in (self.folder, *path)),
            HOME=str(self.folder),
            CUDA_HOME=str(cuda_home),
        )
        self.assertEqual(result.returncode, 3)
        return {check["name"]: check for check in json.loads(result.stdout)["checks"]}

    def test_a_bad_cuda_home_is_named_once_with_what_it_lacks(self) -> None:
        for home, lack in (
            (self.folder, "has no bin/nvcc"),
            (make_toolkit(self.folder / "old", version=12040), "is CUDA 12.4"),
            (make_toolkit(self.folder / "part", has_nvrtc=False), "has no NVRTC"),
        ):
            checks = self.checks(cuda_home=home)
            self.assertIn(f"CUDA_HOME is {home}, which {lack}", checks["toolkit"]["detail"])
            self.assertEqual([name for name, check in checks.items() if check["status"] == "failed"], ["toolkit"])
            self.assertEqual(checks["counters"]["detail"], "needs `toolkit`")

    def test_an_old_toolkit_on_the_path_gives_way_to_condas(self) -> None:
        old = make_toolkit(self.folder / "old", version=11080)
        conda = make_toolkit(self.folder / "conda", version=12060, below="targets/x86_64-linux")
        self.assertEqual(self.checks(old, conda)["toolkit"]["detail"], f"CUDA 12.6 in {conda}")

    def test_wheels_in_an_active_environment_are_found(self) -> None:
        wheels = make_toolkit(self.folder / "venv/lib/python3.12/site-packages/nvidia/cu13")
        self.assertEqual(self.checks(self.folder / "venv")["toolkit"]["detail"], f"CUDA 13.0 in {wheels}")

    def test_the_toolkit_of_install_toolkit_is_found(self) -> None:
        own = make_toolkit(self.folder / ".local/lib/warpsmith/cuda")
        self.assertEqual(self.checks()["toolkit"]["detail"], f"CUDA 13.0 in {own}")

    def test_a_compiler_that_cannot_link_gets_the_remedy(self) -> None:
        checks = self.checks(cuda_home=make_toolkit(self.folder / "cuda"))
        self.assertRegex(checks["compiler"]["detail"], r"(?s)cannot find -lc.*libc6-dev")

    def test_a_compiler_too_new_for_nvcc_gives_way_to_an_older_one(self) -> None:
        write(self.folder / "bin/g++-94", "#!/bin/sh\n")
        (self.folder / "bin/g++").unlink()
        (self.folder / "bin/g++").symlink_to("g++-94")
        checks = self.checks(cuda_home=make_toolkit(self.folder / "cuda"))
        self.assertIn("bin/g++-93 cannot build", checks["compiler"]["detail"])
