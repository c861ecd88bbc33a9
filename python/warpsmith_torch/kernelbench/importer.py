"""Sizes become axes, weights become inputs, and inputs become signed where the operation allows."""

import ast
import re
from pathlib import Path
from typing import Any

import torch

from ..dtypes import from_torch
from ..errors import InputError
from ..expressions import Sizes
from ..oracle.reference import Output, Reference
from ..oracle.widening import in_float64
from ..task import Imported, Scalar, Task, Tensor, free_name
from .fitting import Extents, Fit, fit_shapes
from .instance import Instance, Maker
from .problem import Problem
from .ranges import widest_ranges
from .reference_text import OWN_NAMES, Wiring, reference_text

_TRIAL_ELEMENTS = 1 << 14  # Beyond the smallest shape's, for the runs on real values.
_MOST_TRIAL_ELEMENTS = 1 << 28
_SHAPING = re.compile(r"\b(triu|tril|softmax|diag|sort|cumsum|randperm|normalize)\(|\.(T)\b")


def _tensor_arguments(instance: Instance) -> dict[str, torch.Tensor]:
    return {name: value for name, value in instance.arguments.items() if isinstance(value, torch.Tensor)}


def _dtype(tensor: torch.Tensor, name: str) -> str:
    dtype = from_torch(str(tensor.dtype))
    if dtype is None:
        raise InputError(f"`{name}` is {tensor.dtype}, which a task cannot hold")
    return dtype


class _Importer:
    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.maker = Maker(problem)
        self.whole = self.maker.make(problem.sizes, "meta")
        self.held = list(self.whole.held_tensors())
        self.outputs = self.shaped(self.whole)[len(self.given(self.whole)) :]
        self.fit: Fit = fit_shapes({name: n for name, n in problem.sizes.items() if self.is_size(name)}, self.extents)

    def is_size(self, name: str) -> bool:
        """One that shapes only a buffer, such as a causal mask's longest sequence, is a setting."""
        if not self.held:
            return True
        try:
            other = self.maker.make({name: 2 * self.problem.sizes[name]}, "meta")
        except Exception:
            return True  # It may yet change together with another.
        pairs = list(zip(self.given(self.whole), self.given(other), strict=False))[: -len(self.held)]
        return any(one.shape != doubled.shape for one, doubled in pairs)

    def given(self, instance: Instance) -> list[torch.Tensor]:
        held = instance.held_tensors()
        return [
            *_tensor_arguments(instance).values(),
            *instance.model.parameters(),
            *(held[path] for path in self.held),
        ]

    def shaped(self, instance: Instance) -> list[torch.Tensor]:
        with torch.device("meta"):
            return self.given(instance) + instance.outputs()

    def extents(self, sizes: Sizes) -> Extents | None:
        """Of every tensor, and then the upper ends of the integers."""
        try:
            instance = self.maker.make(sizes, "meta")
            shapes = [size for tensor in self.shaped(instance) for size in tensor.shape]
        except Exception:
            return None
        return (*shapes, *(high for _, high in instance.ranges.values())) if all(shapes) else None

    def with_ties(self, axes: Sizes) -> dict[str, int]:
        return self.problem.sizes | dict(axes) | {name: n * axes[axis] for name, (n, axis) in self.fit.ties.items()}

    def elements(self, axes: Sizes) -> int:
        return sum(tensor.numel() for tensor in self.given(self.maker.make(self.with_ties(axes), "meta")))

    def trial_axes(self) -> dict[str, int]:
        """Small, but long enough for a product to overflow, and unlike each other so that a mix-up shows."""
        smallest = {axis.name: axis.min for axis in self.fit.axes}
        least = self.elements(smallest)
        if least > _MOST_TRIAL_ELEMENTS:
            raise InputError(f"it has {least} elements at the least, since too few of its sizes can change")
        for steps in (40, 8, 2):
            axes = {
                axis.name: min(axis.max, axis.min + (steps + i) * axis.multiple_of // min(axis.multiple_of, steps))
                // axis.multiple_of
                * axis.multiple_of
                for i, axis in enumerate(self.fit.axes)
            }
            if self.elements(axes) <= 2 * least + _TRIAL_ELEMENTS:
                return axes
        return smallest

    def real_instance(self, axes: Sizes, seed: int) -> Instance:
        torch.manual_seed(seed)
        return self.maker.make(self.with_ties(axes), "cpu")

    def weight_paths(self, trial: Instance, axes: Sizes) -> list[str]:
        """A tensor that the model holds is a weight too if it is drawn, and a constant if it is not."""
        own, other = trial.held_tensors(), self.real_instance(axes, 2).held_tensors() if self.held else {}
        return [*dict(trial.model.named_parameters()), *(p for p in self.held if not torch.equal(own[p], other[p]))]

    def task(self, name: str, wiring: Wiring) -> Task:
        task = Task(name, self.description(name), axes=self.fit.axes)
        task.workloads = [{axis.name: axis.max for axis in task.axes}]
        names = dict(zip(self.whole.arguments, wiring.arguments, strict=True))
        by_path = {path: ours for ours, path in wiring.weights.items()}
        given = [names[each] for each in _tensor_arguments(self.whole)]
        given += [by_path.get(path, "") for path in (*dict(self.whole.model.named_parameters()), *self.held)]
        taken = [*names.values(), *wiring.weights, *(axis.name for axis in task.axes)]
        results = [free_name("out" if len(self.outputs) == 1 else f"out_{i}", taken) for i in range(len(self.outputs))]
        formulas = iter(self.fit.formulas)
        for ours, tensor in zip(given + results, self.given(self.whole) + self.outputs, strict=True):
            shape = [next(formulas) for _ in tensor.shape]
            task.tensors += (
                [Tensor(ours, shape, _dtype(tensor, ours), "out" if ours in results else "in")] if ours else []
            )
        for theirs, (low, _) in self.whole.ranges.items():
            next(each for each in task.tensors if each.name == names[theirs]).range = (low, next(formulas))
        for theirs, value in self.whole.arguments.items():
            if isinstance(value, bool | int | float):
                dtype = "bool" if isinstance(value, bool) else "i32" if isinstance(value, int) else "f32"
                task.scalars.append(Scalar(names[theirs], dtype, (value, value)))
            elif not isinstance(value, torch.Tensor):
                raise InputError(f"the input `{theirs}` is a {type(value).__name__}; a task takes tensors and numbers")
        return task

    def description(self, name: str) -> str:
        paragraph = " ".join((type(self.whole.model).__doc__ or "").strip().partition("\n\n")[0].split())
        return f"{paragraph} (KernelBench, {name})".lstrip()

    def wiring(self, paths: list[str]) -> Wiring:
        taken = [*OWN_NAMES, *(axis.name for axis in self.fit.axes)]
        for wanted in (*self.whole.arguments, *paths):
            taken.append(free_name(wanted, taken))
        ours = taken[len(OWN_NAMES) + len(self.fit.axes) :]
        count = len(self.whole.arguments)
        return Wiring(
            ours[:count],
            dict(zip(ours[count:], paths, strict=True)),
            has_batch_norm=self.has_module("BatchNorm"),
            has_constant_tensors=not set(self.held) <= set(paths),
        )

    def has_module(self, kind: str) -> bool:
        return any(kind in type(module).__name__ for module in self.whole.model.modules())

    def has_dropout(self) -> bool:
        # Attention and recurrent layers keep their rate as a number.
        modules = list(self.whole.model.modules())
        rates = [each.p if "Dropout" in type(each).__name__ else getattr(each, "dropout", 0) for each in modules]
        return any(isinstance(rate, float) and rate > 0 for rate in rates)

    def notes(self, task: Task) -> list[str]:
        notes = [
            f"`{each.name}` is kept from {each.range[0]} to {each.range[1]}: beyond that the result is not finite."
            for each in task.tensors
            if each.range and each.dtype.startswith("f")
        ]
        notes += [f"`{name}` cannot change alone, so it follows `{axis}`." for name, (_, axis) in self.fit.ties.items()]
        if self.has_module("BatchNorm"):
            notes.append("Batch norm uses the batch's own statistics, as in KernelBench. No running ones are kept.")
        if self.has_dropout():
            notes.append("Dropout is left out. KernelBench leaves it on, so its own check may refuse a right kernel.")
        shaping = {"".join(found) for found in _SHAPING.findall(ast.unparse(self.problem.getters["get_inputs"]))}
        if shaping:
            notes.append(
                f"get_inputs shapes its values by {', '.join(sorted(shaping))}; a kernel may not rely on that."
            )
        return notes


def _try_out(imported: Imported, wiring: Wiring, trial: Instance, axes: Sizes) -> None:
    """Checks that reference.py gives what the problem's own model does, and sets the ranges of the inputs."""
    held = dict(trial.model.named_parameters()) | trial.held_tensors()
    values: dict[str, Any] = dict(zip(wiring.arguments, trial.arguments.values(), strict=True))
    values |= {name: held[path] for name, path in wiring.weights.items()}
    values = {name: each.clone() if isinstance(each, torch.Tensor) else each for name, each in values.items()} | dict(
        axes
    )
    random_state = torch.get_rng_state()
    expected = trial.outputs()
    if not torch.equal(random_state, torch.get_rng_state()):
        raise InputError("`forward` draws random numbers, so it has no one right result")
    names = [tensor.name for tensor in imported.task.tensors if not tensor.is_input]
    outputs = [Output(name, tuple(each.shape), each.dtype) for name, each in zip(names, expected, strict=True)]
    for got, wanted in zip(Reference(imported.reference, "reference.py")(values, outputs), expected, strict=True):
        if not torch.allclose(got, wanted, rtol=1e-4, atol=1e-5, equal_nan=True):
            raise InputError("its model gives another result once its weights are handed to it")

    floats = {
        name: each for name, each in values.items() if isinstance(each, torch.Tensor) and each.is_floating_point()
    }
    with in_float64(torch.device("cpu")):
        reference = Reference(imported.reference, "reference.py")

    def run(drawn: dict[str, torch.Tensor]) -> list[torch.Tensor]:
        with in_float64(torch.device("cpu")):
            return reference(values | drawn, outputs)

    inputs = {name: floats.pop(name) for name in wiring.arguments if name in floats}
    ranges = widest_ranges(inputs, floats, run)
    for tensor in imported.task.tensors:
        tensor.range = tensor.range or ranges.get(tensor.name)
        if tensor.is_input and tensor.range is None and tensor.dtype[0] in "iu":
            tensor.range = (int(values[tensor.name].min()), int(values[tensor.name].max()))
            imported.notes.append(f"The range of `{tensor.name}` is that of one small draw; check it.")


def import_problem(file: Path, source: str) -> Imported:
    torch.set_num_threads(1)
    importer = _Importer(Problem(source, str(file)))
    axes = importer.trial_axes()
    trial = importer.real_instance(axes, 1)
    wiring = importer.wiring(importer.weight_paths(trial, axes))
    origin = {
        "benchmark": "kernelbench",
        "model": "\n".join(map(ast.unparse, importer.problem.kept)),
        "arguments": wiring.arguments,
        "weights": wiring.weights,
        "has_dropout": importer.has_dropout(),
    }
    imported = Imported(
        importer.task(file.stem, wiring), reference_text(importer.problem, importer.fit, wiring), origin, []
    )
    _try_out(imported, wiring, trial, axes)
    imported.notes += importer.notes(imported.task)
    return imported
