"""Finds the axes, their limits and each extent's formula, by trying a problem at other sizes."""

import functools
import itertools
import math
import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from fractions import Fraction

from ..errors import InputError
from ..expressions import Sizes, linear, value_of
from ..task import Axis

Extents = tuple[int, ...]

_FAR_STEPS = 64 * 9 * 5 * 7 * 11  # Every likely stride divides it, so a formula's slope over it is exact.
_LARGEST_STEP = 8  # Of an extent that is rounded down and then multiplied, as by pooling and then upsampling.
_MOST_NEIGHBOURS = 64
_CHECKS = 6


@dataclass
class Fit:
    axes: list[Axis] = field(default_factory=list)
    ties: dict[str, tuple[int, str]] = field(default_factory=dict)  # Sizes that must stay a multiple of an axis.
    formulas: list[str] = field(default_factory=list)


def _divisors(number: int) -> list[int]:
    small = [each for each in range(1, math.isqrt(number) + 1) if number % each == 0]
    return sorted({*small, *(number // each for each in small)})


def _slope(extent_at: Callable[[int], int], first: int, unit: int) -> Fraction:
    """A far size is tried only where near ones disagree, since a recurrent layer takes time even with no data."""

    def up_to(size: int) -> Fraction:
        return Fraction(extent_at(size) - extent_at(first), size - first)

    near = {up_to(size) for size in (first + unit, first + 2 * unit, 2 * first)}
    return near.pop() if len(near) == 1 else up_to(first + _FAR_STEPS * unit)


def _stepped_formula(axis: Axis, extent_at: Callable[[int], int]) -> str | None:
    """`step * ((a * size + b) / d) + c`, which covers convolution, pooling and their chains."""
    name, first, unit = axis.name, axis.max, axis.multiple_of
    slope = _slope(extent_at, first, unit)
    for step in range(1, _LARGEST_STEP + 1) if slope > 0 else ():
        a, d = (slope / step).as_integer_ratio()
        count, c = divmod(extent_at(first), step)
        offsets = {d * count + remainder - a * first for remainder in range(d)}
        for size in range(first + unit, first + (2 + min(d * step, _MOST_NEIGHBOURS)) * unit, unit):
            offsets = {b for b in offsets if step * ((a * size + b) // d) + c == extent_at(size)}
        if offsets:
            inner = linear(a, name, min(offsets, key=abs))
            quotient = inner if d == 1 else f"{inner if inner == name else f'({inner})'} / {d}"
            return linear(step, quotient if (step, c) == (1, 0) else f"({quotient})", c)
    return None


class _Fitter:
    def __init__(self, sizes: Sizes, measure: Callable[[Sizes], Extents | None]) -> None:
        self.sizes = dict(sizes)
        self.measure = functools.cache(lambda values: measure(dict(zip(sizes, values, strict=True))))
        self.ties: dict[str, tuple[int, str]] = {}

    def at(self, changes: Sizes) -> Extents | None:
        sizes = self.sizes | dict(changes)
        sizes |= {name: factor * sizes[axis] for name, (factor, axis) in self.ties.items()}
        extents = self.measure(tuple(sizes.values()))
        base = self.measure(tuple(self.sizes.values()))
        # Another count means other layers or ranks, which no formula gives.
        return extents if extents is not None and base is not None and len(extents) == len(base) else None

    def step_of(self, name: str) -> int | None:
        """The least by which it can change, if it can shrink at all."""
        size = self.sizes[name]
        if self.at({name: 2 * size}) is None:
            return None
        for step in _divisors(size)[:-1]:
            if all(self.at({name: size + count * step}) is not None for count in (1, 2, -1)):
                return step
        return None

    def tie(self, name: str) -> bool:
        """For a size that cannot change alone."""
        for other in self.sizes:
            follower, leader = sorted((name, other), key=lambda each: (self.sizes[each], list(self.sizes).index(each)))[
                ::-1
            ]
            factor, rest = divmod(self.sizes[follower], self.sizes[leader])
            leaders = {axis for _, axis in self.ties.values()}
            if other == name or rest or follower in leaders or {follower, leader} & set(self.ties):
                continue
            self.ties[follower] = (factor, leader)
            if self.step_of(leader) is not None:
                return True
            del self.ties[follower]
        return False

    def least(self, name: str, step: int, others: Sizes) -> int:
        """In steps that double, since the answer is mostly small."""

        def works(count: int) -> bool:
            return self.at({**others, name: count * step}) is not None

        most = self.sizes[name] // step
        low, high = 0, 1
        while high < most and not works(high):
            low, high = high, min(2 * high, most)
        while high - low > 1:
            middle = (low + high) // 2
            low, high = (low, middle) if works(middle) else (middle, high)
        return high * step

    def axes(self, steps: dict[str, int]) -> list[Axis]:
        """Each minimum allows for those before it, as when a norm needs two values from any of its axes."""
        minima: dict[str, int] = {}
        for name in reversed(steps):
            minima[name] = self.least(name, steps[name], minima)
        return [Axis(name, minima[name], self.sizes[name], step) for name, step in steps.items()]

    def extent_along(self, name: str, index: int, size: int) -> int:
        extents = self.at({name: size})
        return -1 if extents is None else extents[index]

    def formula(self, index: int, extent: int, axes: list[Axis]) -> str | None:
        movers = [axis for axis in axes if self.extent_along(axis.name, index, 2 * axis.max) != extent]
        if len(movers) == 1:
            return _stepped_formula(movers[0], functools.partial(self.extent_along, movers[0].name, index))
        factor = extent // math.prod(axis.max for axis in movers)
        return " * ".join([str(factor)] * (factor != 1 or not movers) + [axis.name for axis in movers])

    def shapes_to_check(self, axes: list[Axis]) -> Iterator[Sizes]:
        chance = random.Random(1)
        yield {axis.name: axis.min for axis in axes}
        yield {axis.name: axis.max for axis in axes}
        for span in itertools.islice(itertools.cycle((4, 40, 1 << 31)), _CHECKS):
            yield {
                axis.name: chance.randrange(
                    axis.min, min(axis.max, axis.min + span * axis.multiple_of) + 1, axis.multiple_of
                )
                for axis in axes
            }

    def attempt(self, steps: dict[str, int]) -> Fit | None:
        axes = [axis for axis in self.axes(steps) if axis.is_free]
        found = [self.formula(index, extent, axes) for index, extent in enumerate(self.at({}) or ())]
        formulas = [formula for formula in found if formula is not None]
        for sizes in self.shapes_to_check(axes):
            if self.at(sizes) != tuple(value_of(formula, sizes) for formula in formulas):
                return None
        names = {axis.name for axis in axes}
        return Fit(axes, {name: tie for name, tie in self.ties.items() if tie[1] in names}, formulas)

    def fit(self) -> Fit:
        for name in self.sizes:
            if name not in self.ties and self.step_of(name) is None:
                self.tie(name)
        steps = {
            name: step
            for name in self.sizes
            if name not in self.ties
            and (step := self.step_of(name)) is not None
            and self.at({name: 2 * self.sizes[name]}) != self.at({})
        }
        # Where no formula is found, sizes stay fixed: first any one, then more and more from the last.
        names = list(steps)
        choices = [names, *([each for each in names if each != name] for name in reversed(names))]
        for chosen in (*choices, *(names[:count] for count in reversed(range(len(names) - 1)))):
            if (found := self.attempt({name: steps[name] for name in chosen})) is not None:
                return found
        raise InputError("its shapes differ from one run to the next")


def fit_shapes(sizes: Sizes, measure: Callable[[Sizes], Extents | None]) -> Fit:
    """`measure` gives all extents in one row, or None at sizes that the problem refuses. Each axis ends at its size."""
    return _Fitter(sizes, measure).fit()
