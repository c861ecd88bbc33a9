"""`env` on the real harness. tests/cli/training_test.cpp has the rules of the reward."""

import re
import subprocess
import sys
import unittest

from workplace import ENVIRONMENT, FOLDER, KERNEL, PROGRAM, ROOT, Conversation


class Episodes(unittest.TestCase):
    def test_the_example_earns_a_reward(self) -> None:
        line = [sys.executable, str(ROOT / "examples/rollout.py"), str(FOLDER), "--steps", "1", "--program", PROGRAM]
        printed = subprocess.run(line, env=ENVIRONMENT, capture_output=True, text=True, check=True).stdout
        found = re.fullmatch(r"correct: reward (.*), best (.*) \(modelled\)\n", printed)
        assert found, printed
        self.assertGreater(float(found[2]), 1.2)
        self.assertAlmostEqual(2 ** float(found[1]), float(found[2]), delta=0.01)

    def test_mistakes_get_an_error_and_a_wrong_file_gets_its_finding(self) -> None:
        environment = Conversation("env", ".", "--jobs", "1")
        self.addCleanup(environment.close)
        for line, words in (
            (b"reset", "not JSON"),
            ([], "must be an object"),
            ({"op": "rest"}, "did you mean `reset`"),
            ({"op": "reset", "format": 2}, "only format 1"),
            ({"op": "reset", "max_step": 1}, "did you mean `max_steps`"),
            ({"op": "reset", "max_steps": 0}, "whole number from 1"),
            ({"op": "reset", "task": "absent"}, "absent"),
            ({"op": "step", "source": KERNEL}, "send `reset` first"),
        ):
            self.assertIn(words, environment.ask(line)["error"]["message"])

        self.assertEqual(environment.ask({"op": "reset", "max_steps": 1})["observation"]["source"], KERNEL)
        self.assertIn("either", environment.ask({"op": "step"})["error"]["message"])
        answer = environment.ask({"op": "step", "source": KERNEL.replace("i < n", "i <= n")})
        self.assertEqual((answer["reward"], answer["info"]["verdict"], answer["truncated"]), (0, "memory_error", True))
        self.assertIn("i <= n", answer["observation"]["messages"][1]["content"])
        self.assertEqual((environment.close(), environment.process.returncode), ([], 0))
