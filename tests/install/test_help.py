"""The version, the help, the man page and completions."""

import json
import re
import unittest

from installed_tree import PREFIX, SCRATCH, WORK, run, warpsmith


def offered(*words: str) -> list[str]:
    return [line.split("\t")[0] for line in warpsmith("--complete", *words).stdout.splitlines()]


def offered_in_bash(line: str, word: str) -> list[str]:
    script = 'source "$1"; COMP_LINE=$2 COMP_POINT=${#2}; _warpsmith warpsmith "$3"; printf "%s\\n" "${COMPREPLY[@]}"'
    installed = PREFIX / "share/bash-completion/completions/warpsmith"
    return run("bash", "-c", script, "bash", installed, line, word).stdout.splitlines()


class Help(unittest.TestCase):
    def test_version_and_help_are_one_object_with_json(self) -> None:
        version = json.loads(warpsmith("--version", "--json").stdout)["version"]
        self.assertRegex(version, r"^\d+\.\d+\.\d+$")
        self.assertEqual(warpsmith("--version").stdout, f"warpsmith {version}\n")
        self.assertEqual(
            json.loads(warpsmith("VERIFY", "--json", "-h").stdout)["help"], warpsmith("help", "verify").stdout
        )

    def test_an_unknown_flag_gets_a_suggestion(self) -> None:
        result = warpsmith("optimize", "softmax", "--max-tuning=2")
        self.assertEqual(result.returncode, 2)
        self.assertIn("did you mean `--max-tunings`?", result.stderr)

    def test_every_flag_of_the_help_is_completed_and_in_the_man_page(self) -> None:
        page = (PREFIX / "share/man/man1/warpsmith.1").read_text().replace("\\-", "-")
        commands = offered("")[1:]
        self.assertIn("doctor", commands)
        for command in commands:
            self.assertIn(f"\n.SS {command}\n", page)
            flags = re.findall(r"^ {2,10}(?:-\w, *)?(--[\w-]+)", warpsmith(command, "--help").stdout, re.MULTILINE)
            self.assertIn("--json", flags)
            self.assertLessEqual(set(flags), set(offered(command, "--")))
            for flag in flags:
                self.assertIn(f"{flag}\\fR", page)

    def test_values_are_completed_by_their_type(self) -> None:
        (SCRATCH / "state/data/runs/softmax-1").mkdir(parents=True)
        self.assertEqual(offered("verify", "--seed", "3", "transp"), ["files", "transpose"])
        self.assertEqual(offered("verify", "transpose", "transp"), ["files"])
        self.assertEqual(offered("verify", "--seed", ""), ["words"])
        self.assertEqual(offered("report", "--format=m"), ["words", "--format=md"])
        runs = warpsmith("--complete", "resume", "", WARPSMITH_HOME=str(SCRATCH / "state"))
        self.assertEqual(runs.stdout, "words\nsoftmax-1\n")

    def test_bash_completes_after_a_colon_and_mixes_names_with_files(self) -> None:
        (WORK / "transposed too.cu").touch()
        self.assertEqual(offered_in_bash("warpsmith verify --device emulator:b2", "b2"), ["b200"])
        self.assertEqual(offered_in_bash("warpsmith verify transp", "transp"), ["transpose", "transposed too.cu"])
