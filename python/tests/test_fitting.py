import unittest
from collections.abc import Callable

from warpsmith_torch.expressions import Sizes, value_of
from warpsmith_torch.kernelbench.fitting import Extents, Fit, fit_shapes
from warpsmith_torch.kernelbench.problem import Problem


def fitted(sizes: Sizes, extents: Callable[..., Extents | None]) -> Fit:
    def measure(tried: Sizes) -> Extents | None:
        found = extents(**tried)
        return found if found is not None and min(found) > 0 else None

    return fit_shapes(sizes, measure)


def limits(fit: Fit) -> dict[str, tuple[int, int, int]]:
    return {axis.name: (axis.min, axis.max, axis.multiple_of) for axis in fit.axes}


class Fitting(unittest.TestCase):
    def test_chains_of_convolution_and_pooling_get_exact_formulas(self) -> None:
        chains: dict[str, Callable[[int], int]] = {
            "n - 2": lambda n: n - 2,
            "(n - 3) / 4": lambda n: (n + 4 - 11) // 4 + 1,
            "(n - 1) / 3": lambda n: ((n - 1) * 2 + 1) // 2 // 3,
            "(5 * n - 2) / 2": lambda n: ((n - 1) * 5 + 3) // 2,
            "2 * (n / 2) + 1": lambda n: n // 2 * 2 + 1,
        }
        for formula, chain in chains.items():
            fit = fitted({"n": 224}, lambda n, chain=chain: (n, chain(n)))
            self.assertEqual(fit.formulas, ["n", formula])
            self.assertEqual(fit.axes[0].min, next(n for n in range(1, 99) if chain(n) > 0))
            for n in range(fit.axes[0].min, 225):
                self.assertEqual(value_of(formula, {"n": n}), chain(n))

    def test_groups_make_a_multiple(self) -> None:
        fit = fitted({"c": 64}, lambda c: None if c % 4 else (c, c // 4))
        self.assertEqual((limits(fit), fit.formulas), ({"c": (4, 64, 4)}, ["c", "c / 4"]))

    def test_the_minima_hold_together(self) -> None:
        fit = fitted({"batch": 16, "width": 32}, lambda batch, width: (batch, width) if batch * width > 1 else None)
        self.assertEqual(limits(fit), {"batch": (2, 16, 1), "width": (1, 32, 1)})

    def test_sizes_that_must_agree_share_an_axis(self) -> None:
        fit = fitted({"c": 64, "w": 32}, lambda c, w: (c, w) if c == 2 * w else None)
        self.assertEqual((fit.ties, fit.formulas), ({"c": (2, "w")}, ["2 * w", "w"]))

    def test_a_size_with_no_effect_or_no_formula_stays_fixed(self) -> None:
        fit = fitted({"a": 8, "b": 30, "unused": 5}, lambda a, b, unused: (a, b * b, 3 * a * b))
        self.assertEqual((list(limits(fit)), fit.formulas), (["a"], ["a", "900", "90 * a"]))


class Problems(unittest.TestCase):
    def test_sizes_are_told_from_settings_and_from_what_the_model_reads(self) -> None:
        source = """
class Model:
    def forward(self, x):
        return x.view(rows, -1)
rows = 2 * pair
pair = 2
height = 5
height = width = 16 * 4
depth, kernel_size = 8, 3
shape = (depth, 100, 1)
dim = 1
def get_inputs():
    return [torch.rand(rows, 3, 224, *shape)]
def get_init_inputs():
    return [kernel_size]
"""
        sizes = Problem(source, "problem.py").sizes
        self.assertEqual(sizes, {"height": 64, "width": 64, "depth": 8, "shape_1": 100, "size_2": 224})
