#!/usr/bin/env python3
"""Rewrites the table of docs/corpus.md from results of `warpsmith score`.

warpsmith score tasks --result own.json
warpsmith score tasks --solutions solutions --only-solved --result solved.json
warpsmith score tasks --optimize --fresh --max-tunings 2 --result tuned.json
benchmarks/corpus_table.py own.json solved.json tuned.json
"""

import argparse
import json
import math
import re
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import tomllib

ROOT = Path(__file__).resolve().parent.parent
PAGE = ROOT / "docs/corpus.md"

Record = dict[str, Any]


def workload_text(workload: Record) -> str:
    run = workload["axes"]
    return ", ".join(
        f"{name} {size}" + ("" if run[name] == size else f"→{run[name]}")
        for name, size in workload["declared_axes"].items()
    )


def mean(task: Record, field: str) -> float:
    """The geometric mean over the workloads, by weight."""
    workloads = task["workloads"]
    total = sum(each["weight"] * math.log(each[field]) for each in workloads)
    return math.exp(total / sum(each["weight"] for each in workloads))


def speedup_text(task: Record | None) -> str:
    if task is None:
        return ""
    if task["verdict"] != "correct":
        return f"`{task['finding']['kind']}`"
    return "none" if task["speedup"] == 1 else f"{task['speedup']:.1f}×"


def row(task: Record, solved: Record | None, tuned: Record | None, was_tuned: bool) -> dict[str, str]:
    definition = tomllib.loads((ROOT / "tasks" / task["path"] / "task.toml").read_text())
    best = tuned if tuned and tuned["speedup"] > 1 else task
    return {
        "Task": f"`{task['name']}`",
        "Category": task["category"],
        "Workload → as run": "; ".join(map(workload_text, task["workloads"])),
        "Rival": ", ".join(definition.get("rivals", {})),
        "Baseline, µs": f"{mean(task, 'time_us'):.1f}",
        **({"Tuner": speedup_text(tuned or task)} if was_tuned else {}),
        "Of light": f"{mean(best, 'speed_of_light_us') / mean(best, 'time_us'):.0%}",
        "Solution": speedup_text(solved),
    }


def line(cells: Iterable[str]) -> str:
    return "| " + " | ".join(cells) + " |\n"


def read_tasks(file: Path | None, own: Record) -> dict[str, Record]:
    if file is None:
        return {}
    result = json.loads(file.read_text())
    if any(result[key] != own[key] for key in ("device", "basis", "compiler", "toolchain")):
        sys.exit(f"{file} is not comparable: score all on one device, with one compiler")
    return {task["path"]: task for task in result["tasks"]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("own", type=Path)
    parser.add_argument("solved", type=Path)
    parser.add_argument("tuned", type=Path, nargs="?", help="a task that it lacks counts as no gain")
    arguments = parser.parse_args()
    own = json.loads(arguments.own.read_text())
    if not own["passed"]:
        sys.exit(f"not every task of {arguments.own} is correct; mend those first")
    solved, tuned = read_tasks(arguments.solved, own), read_tasks(arguments.tuned, own)
    rows = [
        row(task, solved.get(task["path"]), tuned.get(task["path"]), arguments.tuned is not None)
        for task in sorted(own["tasks"], key=lambda task: (task["category"], task["name"]))
    ]
    table = line(rows[0]) + line("---" for _ in rows[0]) + "".join(line(each.values()) for each in rows)
    page, count = re.subn(r"(?m)^\| Task \| Category \|.*\n(\|.*\n)*", lambda _: table, PAGE.read_text())
    if count != 1:
        sys.exit(f"{PAGE} must hold one table that starts with `| Task | Category |`")
    PAGE.write_text(page)


if __name__ == "__main__":
    main()
