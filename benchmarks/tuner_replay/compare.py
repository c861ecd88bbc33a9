"""Replays tables of measured times with the tuner and with Kernel Tuner's strategies, as docs/tuner.md does.

A figure is the best time found over the table's best, in the geometric mean over tables and seeds. The exit status is 1
if a strategy comes closer than the tuner.
"""

import argparse
import math
import statistics
import subprocess
from dataclasses import dataclass
from pathlib import Path

from rival import STRATEGIES, VERSION, Runs, Space

BUDGETS = (50, 200)
MODELLED = Path(__file__).parent / "modelled"

Tried = dict[str, list[list[int]]]  # By table: for each seed, the rows in the order tried.


@dataclass
class Figure:
    ratio: float
    error: float  # The ratio's standard error.
    seeds: int

    def __str__(self) -> str:
        return f"{self.ratio:.3f}" + (f" ± {self.error:.3f}" if self.seeds > 1 else "")


def figure(spaces: list[Space], tried: Tried, budget: int) -> Figure:
    def log_ratio(space: Space, rows: list[int]) -> float:
        slowest = max(filter(math.isfinite, space.times))
        return math.log(min(slowest, *(space.times[row] for row in rows[:budget])) / min(space.times))

    logs = [[log_ratio(space, rows) for rows in tried[space.path.stem]] for space in spaces]
    seeds = len(logs[0])
    ratio = math.exp(statistics.fmean(map(statistics.fmean, logs)))
    variance = sum(map(statistics.variance, logs)) / seeds if seeds > 1 else math.nan
    return Figure(ratio, ratio * math.sqrt(variance) / len(spaces), seeds)


def run_tuner(program: Path, spaces: list[Space], seeds: int, budget: int, with_prior: bool) -> Tried:
    tried = {}
    for space in spaces:
        prior = [MODELLED / space.path.name] if with_prior else []
        lines = subprocess.check_output([program, space.path, str(budget), "1", str(seeds), *prior], text=True)
        tried[space.path.stem] = [[int(row) for row in line.split()] for line in lines.splitlines()]
    return tried


def run_rival(runs: Runs, spaces: list[Space], seeds: int, budget: int) -> Tried:
    return {space.path.stem: [runs.rows(space, seed, budget) for seed in range(1, seeds + 1)] for space in spaces}


def print_table(head: list[str], rows: list[list[str]]) -> None:
    for cells in [head, ["---"] * len(head), *rows]:
        print("|", " | ".join(cells), "|")
    print()


def seed_counts(text: str) -> tuple[str, dict[int, int]]:
    name, _, counts = text.partition("=")
    if name not in STRATEGIES:
        raise argparse.ArgumentTypeError(f"`{name}` is none of {', '.join(STRATEGIES)}")
    seeds = dict(zip(BUDGETS, map(int, counts.split(",")), strict=True))
    if min(seeds.values()) < 1:
        raise argparse.ArgumentTypeError("each budget needs a seed")
    return name, seeds


def read_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="+", type=Path, help="CSV: the parameters, then time_ms")
    parser.add_argument("--program", type=Path, default=Path("build/tuner_replay"))
    parser.add_argument("--seeds", type=int, default=30)
    parser.add_argument(
        "--fewer",
        type=seed_counts,
        nargs="+",
        default=[],
        metavar="STRATEGY=N,M",
        help="run a slow strategy on only N seeds at 50 evaluations and M at 200",
    )
    parser.add_argument("--keep", type=Path, default=Path("build"), help="the folder for Kernel Tuner's runs")
    return parser.parse_args()


def main() -> int:
    arguments = read_arguments()
    spaces = [Space.read(path) for path in arguments.tables]
    modelled = [space for space in spaces if (MODELLED / space.path.name).exists()]
    own = run_tuner(arguments.program, spaces, arguments.seeds, max(BUDGETS), with_prior=False)
    rivals: dict[int, dict[str, Tried]] = {budget: {} for budget in BUDGETS}
    for name in STRATEGIES:
        runs = Runs(name, arguments.keep)
        for budget in sorted(BUDGETS, reverse=True):
            seeds = dict(arguments.fewer).get(name, {}).get(budget, arguments.seeds)
            rivals[budget][name] = run_rival(runs, spaces, seeds, budget)

    def best_rival(among: list[Space], budget: int) -> tuple[str, Figure]:
        figures = {name: figure(among, tried, budget) for name, tried in rivals[budget].items()}
        return min(figures.items(), key=lambda entry: entry[1].ratio)

    def cells(name: str) -> list[str]:
        figures = [figure(spaces, rivals[budget].get(name, own), budget) for budget in BUDGETS]
        return [name, *map(str, figures), ", ".join(str(each.seeds) for each in figures)]

    head = [f"{budget} evaluations" for budget in BUDGETS]
    print(f"Kernel Tuner {VERSION}; {len(spaces)} tables\n")
    print_table(["Strategy", *head, "Seeds"], [cells("warpsmith"), *sorted(map(cells, STRATEGIES), key=lambda c: c[1])])

    leaders = {budget: best_rival(spaces, budget)[0] for budget in BUDGETS}
    columns = [(name, budget) for budget in BUDGETS for name in ("warpsmith", leaders[budget])]
    print_table(
        ["Table", *(f"{name}, {budget}" for name, budget in columns)],
        [
            [space.path.stem, *(f"{figure([space], rivals[at].get(name, own), at).ratio:.3f}" for name, at in columns)]
            for space in spaces
        ],
    )

    if modelled:
        primed = run_tuner(arguments.program, modelled, arguments.seeds, max(BUDGETS) // 3, with_prior=True)
        rows = []
        for budget in BUDGETS:
            name, rival = best_rival(modelled, budget)
            plain, third = figure(modelled, own, budget), figure(modelled, primed, budget // 3)
            rows.append([str(budget), f"{rival} ({name})", str(plain), f"{third} at {budget // 3}"])
        print(f"The {len(modelled)} tables that have modelled times\n")
        print_table(["Evaluations", "Best strategy", "warpsmith", "With the prior"], rows)
    return int(any(best_rival(spaces, budget)[1].ratio < figure(spaces, own, budget).ratio for budget in BUDGETS))


if __name__ == "__main__":
    raise SystemExit(main())
