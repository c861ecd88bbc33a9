"""A definition's axes and constraints. Both hold Python text, which is parsed here and never run."""

import ast
import math
import re
from typing import Any

from ..errors import InputError
from ..expressions import names_in, value_of
from ..task import Axis

DEFAULT_SIZE = 128

_SYMBOLS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.FloorDiv: "/", ast.Mod: "%"}
_LARGEST_POWER = 16


class Axes:
    """`names` gives each of the definition's axes its name in the task."""

    def __init__(self, entries: dict[str, Any], rows: list[dict[str, Any]], names: dict[str, str]) -> None:
        self.names = names
        self.constants = {name: int(entry["value"]) for name, entry in entries.items() if entry["type"] == "const"}
        self.axes = {name: Axis(names[name], size, size) for name, size in self.constants.items()}
        self.workloads = [
            {names[name]: int(size) for name, size in row["axes"].items() if name in names} for row in rows
        ]
        self.totals: dict[str, str] = {}  # Tensors of offsets, each with what its last element equals.
        self.unheeded: list[str] = []
        variables = [name for name, entry in entries.items() if entry["type"] == "var"]
        self.workloads = self.workloads or [{names[name]: DEFAULT_SIZE for name in variables}]
        for name in variables:
            sizes = self.sizes_of(names[name])
            self.axes[name] = Axis(names[name], 1, max(2, *sizes))
        self.has_workloads = bool(rows)
        for name, entry in entries.items():
            if name not in self.axes:
                self._derive(name, self.expression(ast.parse(entry["expression"], mode="eval").body))

    def sizes_of(self, axis: str) -> list[int]:
        if any(axis not in workload for workload in self.workloads):
            raise InputError(f"a workload gives no size for `{axis}`")
        return [workload[axis] for workload in self.workloads]

    def expression(self, node: ast.expr, is_nested: bool = False) -> str:
        match node:
            case ast.Constant(value=int(value)):
                return str(value)
            case ast.Name(id=name) if name in self.names:
                return self.names[name]
            case ast.UnaryOp(op=ast.USub(), operand=operand):
                return f"-{self.expression(operand, True)}"
            case ast.BinOp(left=left, op=ast.Pow(), right=right):
                power = value_of(self.expression(right), {self.names[name]: n for name, n in self.constants.items()})
                if 0 < power <= _LARGEST_POWER:
                    return f"({' * '.join([self.expression(left, True)] * power)})"
            case ast.BinOp(left=left, op=op, right=right) if type(op) in _SYMBOLS:
                text = f"{self.expression(left, True)} {_SYMBOLS[type(op)]} {self.expression(right, True)}"
                return f"({text})" if is_nested else text
        raise InputError(f"`{ast.unparse(node)}` is not whole-number arithmetic over the axes")

    def _derive(self, name: str, text: str) -> None:
        self.axes[name] = Axis(self.names[name], 0, 1, least=text, most=text)

    def _is_free(self, name: str, others: str) -> bool:
        """A variable that nothing bounds yet, and on which `others` does not itself depend."""
        axis = self.axes.get(name)
        depends = any(self.names.get(name) in names_in(each.least) for each in self.axes.values())
        is_plain = axis is not None and name not in self.constants and not axis.least
        return is_plain and not depends and self.names[name] not in names_in(others)

    def _heed(self, constraint: str) -> bool:
        match ast.parse(constraint.strip(), mode="eval").body:
            case ast.Compare(left=left, ops=[op], comparators=[right]):
                if isinstance(op, ast.LtE | ast.Lt):
                    left, right = right, left
            case _:
                return False
        if isinstance(op, ast.Eq) and (last := re.fullmatch(r"(\w+)\[-1\](\.item\(\))?", ast.unparse(right))):
            self.totals[last[1]] = self.expression(left)
            return True
        if ".shape[" in constraint or all(name in self.constants for name in names_in(constraint)):
            return True  # The tensors' shapes say it, or it is about fixed sizes.
        if not isinstance(left, ast.Name) or not self._is_free(left.id, bound := self.expression(right)):
            return False
        axis = self.axes[left.id]
        if isinstance(op, ast.Eq):
            self._derive(left.id, bound)
        elif isinstance(op, ast.NotEq | ast.In | ast.NotIn):
            return False
        elif isinstance(op, ast.Gt | ast.Lt):
            self.raise_min(axis.name, str(int(bound) + 1) if bound.isdigit() else f"{bound} + 1")
        else:
            self.raise_min(axis.name, bound)
        return True

    def raise_min(self, axis: str, least: str) -> None:
        """`axis` is the task's name. Only a variable that nothing bounds yet is changed."""
        theirs = next((name for name, ours in self.names.items() if ours == axis), "")
        if not self._is_free(theirs, least):
            return
        if least.isdigit():
            self.axes[theirs].min = max(self.axes[theirs].min, int(least))
        else:
            self.axes[theirs].least = least

    def constrain(self, constraints: list[str]) -> None:
        for constraint in constraints:
            try:
                is_heeded = self._heed(constraint)
            except (InputError, SyntaxError):
                is_heeded = False
            self.unheeded += [] if is_heeded else [constraint]

    def _keep_divisible(self, text: str, sizes: dict[str, int]) -> None:
        """An axis that is divided was most likely meant to divide evenly, if it does in every workload."""
        for name, divisor in re.findall(r"(\w+) / (\w+)", text):
            axis = next((each for each in self.axes.values() if each.name == name and each.is_free), None)
            step = int(divisor) if divisor.isdigit() else sizes.get(divisor, 0)
            if axis is not None and step > 0 and all(size % step == 0 for size in self.sizes_of(name)):
                axis.multiple_of = math.lcm(axis.multiple_of, step)
                axis.min = max(axis.min, axis.multiple_of)

    def in_order(self) -> list[Axis]:
        """Each after those that it depends on."""
        fixed = {self.names[name]: size for name, size in self.constants.items()}
        ordered: list[Axis] = []
        waiting = list(self.axes.values())
        while waiting:
            ready = [axis for axis in waiting if names_in(axis.least) <= {each.name for each in ordered}]
            if not ready:
                raise InputError(f"the axis `{waiting[0].name}` is defined by itself")
            ordered += ready
            waiting = [axis for axis in waiting if axis not in ready]
        for axis in (each for each in ordered if each.is_derived):
            self._keep_divisible(axis.least, fixed)
            if names_in(axis.least) <= set(fixed):
                axis.min = axis.max = fixed[axis.name] = value_of(axis.least, fixed)
                axis.least = axis.most = ""
        return ordered
