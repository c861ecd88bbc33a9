"""Runs Kernel Tuner's strategies in its simulation mode, with their default settings, and keeps the runs."""

import csv
import functools
import json
import math
import random
import tempfile
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
from kernel_tuner import interface, util

VERSION = version("kernel_tuner")
LEFT_OUT = {
    "brute_force": "takes no budget",
    "nsga2": "is for several objectives",
    "nsga3": "is for several objectives",
    "pyatf_strategies": "needs a package that Kernel Tuner does not install",
    "skopt": "needs a package that Kernel Tuner does not install",
}
STRATEGIES = [name for name in interface.strategy_map if name not in LEFT_OUT]

# The others take the same steps whatever the budget, so a long run holds the shorter ones.
PACED_BY_BUDGET = {"simulated_annealing"}

# A strategy that stops short of its budget is started again on the rest.
MOST_STARTS = 20
LEAST_BUDGET = 25  # Some fail on less. What is over the budget is cut off.


@dataclass
class Space:
    """A table of measured times, whose columns before `time_ms` are the parameters."""

    path: Path
    names: list[str]
    rows: dict[tuple[int, ...], int]
    times: list[float]  # Infinite where the configuration failed.

    @staticmethod
    def read(path: Path) -> "Space":
        with path.open(newline="", encoding="utf-8") as file:
            header, *table = csv.reader(file)
        if "time_ms" not in header:
            raise SystemExit(f"{path} has no column `time_ms`")
        width = header.index("time_ms")
        rows = {tuple(map(int, cells[:width])): row for row, cells in enumerate(table)}
        return Space(path, header[:width], rows, [float(cells[width] or math.inf) for cells in table])

    @functools.cached_property
    def values(self) -> dict[str, list[int]]:
        return {name: sorted({point[i] for point in self.rows}) for i, name in enumerate(self.names)}

    @functools.cached_property
    def searchspace(self) -> Any:
        return interface.Searchspace(None, None, None, from_cache={"tune_params": self.values, "cache": self.cache})

    @functools.cached_property
    def cache(self) -> dict[str, dict[str, Any]]:
        def outcome(row: int) -> dict[str, Any]:
            has_failed = math.isinf(self.times[row])
            return {"__error__": util.RuntimeFailedConfig()} if has_failed else {"time": self.times[row]}

        return {
            ",".join(map(str, point)): dict(zip(self.names, point, strict=True)) | outcome(row)
            for point, row in self.rows.items()
        }


@contextmanager
def loaded(space: Space) -> Iterator[None]:
    """Saves `tune_kernel` from reading the times and building the space anew for each run."""
    searchspace = space.searchspace
    # Random steps are drawn from the neighbours that were looked up before, which would lead to earlier runs' optima.
    for caches in (searchspace._Searchspace__neighbor_cache, searchspace._Searchspace__neighbor_partial_cache):
        for cache in caches.values():
            cache.clear()
    with (
        mock.patch.object(interface, "Searchspace", lambda *_: searchspace),
        mock.patch.object(util, "process_cache", lambda *_: space.cache),
        mock.patch.object(util, "close_cache", lambda _: None),
        warnings.catch_warnings(),
    ):
        warnings.simplefilter("ignore")
        yield


def tune_once(strategy: str, space: Space, budget: int) -> list[int]:
    with loaded(space), tempfile.TemporaryDirectory() as folder:
        results, _ = interface.tune_kernel(
            "kernel",
            "__global__ void kernel() {}",
            1,
            [],
            space.values,
            strategy=strategy,
            strategy_options={"max_fevals": budget},
            cache=f"{folder}/cache.json",
            simulation_mode=True,
            quiet=True,
        )
    return [space.rows[tuple(result[name] for name in space.names)] for result in results]


def tune(strategy: str, space: Space, seed: int, budget: int) -> list[int]:
    """The rows tried, in order. A row that is asked for again, or a point that is no row, costs nothing."""
    random.seed(seed)
    np.random.seed(seed)
    tried: dict[int, None] = {}
    for _ in range(MOST_STARTS):
        if len(tried) < budget:
            tried |= dict.fromkeys(tune_once(strategy, space, max(budget - len(tried), LEAST_BUDGET)))
    return list(tried)[:budget]


class Runs:
    """One strategy's runs, kept in a file by version."""

    def __init__(self, strategy: str, folder: Path) -> None:
        self.strategy = strategy
        self.file = folder / f"kernel_tuner-{VERSION}" / f"{strategy}.jsonl"
        self.file.parent.mkdir(parents=True, exist_ok=True)
        self.kept: dict[tuple[str, int], dict[int, list[int]]] = {}
        for line in self.file.read_text().splitlines() if self.file.exists() else []:
            self.keep(json.loads(line))

    def keep(self, run: dict[str, Any]) -> None:
        self.kept.setdefault((run["space"], run["seed"]), {})[run["budget"]] = run["rows"]

    def rows(self, space: Space, seed: int, budget: int) -> list[int]:
        for own, rows in self.kept.get((space.path.stem, seed), {}).items():
            if own == budget or (own > budget and self.strategy not in PACED_BY_BUDGET):
                return rows[:budget]
        start = time.process_time()
        rows = tune(self.strategy, space, seed, budget)
        run = {"format": 1, "space": space.path.stem, "seed": seed, "budget": budget, "rows": rows}
        with self.file.open("a") as file:
            print(json.dumps(run | {"seconds": round(time.process_time() - start, 3)}), file=file)
        self.keep(run)
        return rows
