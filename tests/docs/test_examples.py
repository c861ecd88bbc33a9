"""Every command that a page shows is run as written, in the order of the pages, in one folder."""

import re
import shlex
import unittest

from manual import PAGES, README, ROOT, block_with, commands
from workplace import Workplace

# Commands that hold one of these need what CI lacks, so only their flags are checked.
NOT_RUN = {
    "nats://head": "a second machine; tests/cluster has one on loopback",
    "--run-python": "PyTorch",
    "solutions/": "a minute; tests/harness reads the solutions",
}


def without_figures(text):
    """Times and counts move with the toolkit's version."""
    return re.sub(r"\s+", " ", re.sub(r"\d[\d.,]*", "0", text))


class ExamplesTest(unittest.TestCase):
    def setUp(self):
        self.place = Workplace()
        self.addCleanup(self.place.close)

    def check_flags(self, command):
        words = shlex.split(command)
        manual = self.place.run(f"warpsmith {words[1]} --help").stdout
        for flag in (word for word in words if word.startswith("-")):
            self.assertRegex(manual, rf"[ ,]{flag}\b")

    def test_every_command_succeeds(self):
        self.place.add_stand_ins()
        for page in PAGES:
            for command in commands(page):
                with self.subTest(page=page.name, command=command):
                    if any(sign in command for sign in NOT_RUN):
                        self.check_flags(command)
                    else:
                        result = self.place.run(command)
                        self.assertEqual(result.returncode, 0, result.stdout)
        self.assertGreater(self.place.model.calls, 0)

    def test_the_first_command_prints_what_the_readme_shows(self):
        (self.place.folder / "tasks").symlink_to(ROOT / "tasks")
        printed = self.place.run(commands(README)[0]).stdout
        self.assertGreater(float(re.findall(r"About ([\d.]+)× faster", printed)[0]), 1.2)
        for line in block_with("README.md", "text", "faster than").splitlines():
            # The seed decides the winner's changes, and the machine the paths.
            shown = line.split()[0] if re.match(r" +(Changes|Kernel|Report) ", line) else line.strip()
            self.assertIn(without_figures(shown), without_figures(printed))
