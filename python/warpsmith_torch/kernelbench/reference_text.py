"""Writes an imported problem's reference.py: its model, and a function that is given the weights."""

import ast
import textwrap
from dataclasses import dataclass

from ..expressions import linear
from .fitting import Fit
from .problem import Problem

OWN_NAMES = ("build_model", "functools", "model", "run", "torch", "weights")


@dataclass
class Wiring:
    """How the task's names meet the model."""

    arguments: list[str]  # Of `forward`, in order.
    weights: dict[str, str]  # Each with its path in the model.
    has_batch_norm: bool
    has_constant_tensors: bool  # Which only a real construction gives.


def _wrapped(start: str, items: list[str], end: str, indent: str = "") -> str:
    line = f"{indent}{start}{', '.join(items)}{end}"
    if len(line) <= 120:
        return line
    return "\n".join([indent + start, *(f"{indent}    {item}," for item in items), indent + end])


def _builder(problem: Problem, fit: Fit, wiring: Wiring) -> tuple[list[str], list[str]]:
    """The axes that the model depends on, and the body of the function that builds it."""
    getter = problem.getters["get_init_inputs"]
    axes = [axis.name for axis in fit.axes]
    needed = problem.needed_by(getter, axes)
    used = {each.name for each in needed} | {fit.ties[each.name][1] for each in needed if each.name in fit.ties}
    lines = [
        f"{each.name} = {linear(*fit.ties[each.name], 0) if each.name in fit.ties else ast.unparse(each.value)}"
        for each in needed
        if each.name not in axes
    ]
    match getter.body[1:] if ast.get_docstring(getter) else getter.body:
        case [ast.Return(value=ast.List(elts=arguments))]:
            construction = f"model = Model({', '.join(map(ast.unparse, arguments))})"
        case _:
            lines += ["", problem.text_of(getter), ""]
            construction = "model = Model(*get_init_inputs())"
    if wiring.has_constant_tensors:
        lines += ["with torch.random.fork_rng([]):  # The weights drawn here are not used.", "    " + construction]
    elif wiring.weights:
        lines += ['with torch.device("meta"):  # `run` brings the weights.', "    " + construction]
    else:
        lines.append(construction)
    if wiring.has_batch_norm:
        lines.append(
            "torch.func.replace_all_batch_norm_modules_(model)  # Each batch's own statistics, as in training."
        )
    return [name for name in axes if name in used], [*lines, "return model.eval()"]


def reference_text(problem: Problem, fit: Fit, wiring: Wiring) -> str:
    imports = [each for each in problem.kept if isinstance(each, ast.Import | ast.ImportFrom)]
    header = [*map(problem.text_of, imports), "import functools", "import torch"]
    axes, body = _builder(problem, fit, wiring)
    model = f"build_model({', '.join(axes)})"
    run = [_wrapped("def run(", [*wiring.arguments, *wiring.weights, *axes], "):")]
    if wiring.weights:
        run.append(_wrapped("weights = {", [f'"{path}": {name}' for name, path in wiring.weights.items()], "}", "    "))
        arguments = ", ".join(wiring.arguments) + "," * (len(wiring.arguments) == 1)
        run.append(f"    return torch.func.functional_call({model}, weights, ({arguments}))")
    else:
        run.append(f"    return {model}({', '.join(wiring.arguments)})")
    parts = [
        "\n".join(dict.fromkeys(header)),
        *dict.fromkeys(problem.text_of(each) for each in problem.kept if each not in imports),
        f"@functools.lru_cache(maxsize=8)\ndef {model}:\n" + textwrap.indent("\n".join(body), "    "),
        "\n".join(run),
    ]
    return "\n\n\n".join(parts) + "\n"
