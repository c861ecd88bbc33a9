#!/usr/bin/env python3
"""Rewrites the table of docs/corpus.md from two results of `warpsmith score`.

warpsmith score tasks --optimize --fresh --max-tunings 4 --result tuned.json
warpsmith score tasks --solutions solutions --only-solved --result solved.json
benchmarks/corpus_table.py tuned.json solved.json
"""

import argparse
import json
import math
import re
import sys
from pathlib import Path
from typing import Any

import tomllib

ROOT = Path(__file__).resolve().parent.parent
PAGE = ROOT / "docs/corpus.md"
HEAD = ["Task", "Category", "Workload, → as run", "Rival", "Baseline, µs", "Tuner", "Of light", "Kept solution"]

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
    return "none" if task["speedup"] == 1 else f"{task['speedup']:.1f}×"  # noqa: RUF001


def row(task: Record, solved: Record | None) -> list[str]:
    definition = tomllib.loads((ROOT / "tasks" / task["path"] / "task.toml").read_text())
    is_timed = bool(task["workloads"])
    return [
        f"`{task['name']}`",
        task["category"],
        "; ".join(map(workload_text, task["workloads"])),
        ", ".join(definition.get("rivals", {})),
        f"{mean(task, 'baseline_time_us'):.1f}" if is_timed else "",
        speedup_text(task),
        f"{mean(task, 'speed_of_light_us') / mean(task, 'time_us'):.0%}" if is_timed else "",
        speedup_text(solved),
    ]


def line(cells: list[str]) -> str:
    return "| " + " | ".join(cells) + " |\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tuned", type=Path)
    parser.add_argument("solved", type=Path)
    arguments = parser.parse_args()
    tuned, solved = (json.loads(file.read_text()) for file in (arguments.tuned, arguments.solved))
    if any(tuned[key] != solved[key] for key in ("device", "basis", "compiler", "toolchain")):
        sys.exit("the two results are not comparable: score both on one device, with one compiler")
    solutions = {task["path"]: task for task in solved["tasks"]}
    tasks = sorted(tuned["tasks"], key=lambda task: (task["category"], task["name"]))
    rows = [HEAD, ["---"] * len(HEAD), *(row(task, solutions.get(task["path"])) for task in tasks)]
    page, count = re.subn(r"(?m)^\| Task \| Category \|.*\n(\|.*\n)*", lambda _: "".join(map(line, rows)), PAGE.read_text())
    if count != 1:
        sys.exit(f"{PAGE} must hold one table that starts with `| Task | Category |`")
    PAGE.write_text(page)
    gains = [task["speedup"] for task in tasks if task["speedup"] > 1]
    print(f"{tuned['correct']} of {tuned['count']} correct; geometric mean {tuned['geomean_speedup']:.3f}")
    print(f"{len(gains)} gained, from {min(gains, default=1):.2f} to {max(gains, default=1):.2f}")


if __name__ == "__main__":
    main()
