"""Reads a problem's text: which of its constants are sizes, and how to give them other values."""

import ast
import re
import symtable
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from ..errors import InputError
from ..task import free_name

_GETTERS = ("get_inputs", "get_init_inputs")

# These say which operation it is, though some of them shape a weight.
_SETTINGS = re.compile("kernel|stride|pad|dilat|group|pool|window|scal|factor|ratio|layers|blocks|^weight$|^dims?_?$")
_SMALLEST_LITERAL_SIZE = 16  # Smaller numbers in get_inputs, such as 3 colours, belong to the model.


@dataclass
class Constant:
    name: str
    value: ast.expr


def names_in(node: ast.AST) -> set[str]:
    return {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}


def _whole_number(node: ast.expr) -> int | None:
    parts = list(ast.walk(node))
    numbers = [part.value for part in parts if isinstance(part, ast.Constant)]
    if not all(isinstance(part, ast.Constant | ast.BinOp | ast.operator) for part in parts):
        return None
    if any(type(number) is not int for number in numbers):
        return None
    value = eval(compile(ast.Expression(node), "", "eval"))
    return value if isinstance(value, int) else None


def _constants_of(statement: ast.stmt) -> list[Constant]:
    """One for each name of `a = b = 1` and `a, b = 1, 2`. Empty for any other statement."""
    if isinstance(statement, ast.AnnAssign) and statement.value is not None:
        statement = ast.Assign([statement.target], statement.value)
    if not isinstance(statement, ast.Assign):
        return []
    pairs: list[tuple[ast.expr, ast.expr]] = []
    for target in statement.targets:
        if isinstance(target, ast.Tuple) and isinstance(statement.value, ast.Tuple):
            pairs += zip(target.elts, statement.value.elts, strict=False)
        else:
            pairs.append((target, statement.value))
    constants = [Constant(target.id, value) for target, value in pairs if isinstance(target, ast.Name)]
    return constants if len(constants) == len(pairs) else []


def _without_overwritten(constants: list[Constant]) -> list[Constant]:
    kept: list[Constant] = []
    overwritten: set[str] = set()
    for constant in reversed(constants):
        if constant.name not in overwritten:
            kept.append(constant)
            overwritten = (overwritten | {constant.name}) - names_in(constant.value)
    return kept[::-1]


def _globals_read(table: symtable.SymbolTable) -> Iterator[str]:
    yield from (each.get_name() for each in table.get_symbols() if each.is_global() and each.is_referenced())
    for child in table.get_children():
        yield from _globals_read(child)


class Problem:
    def __init__(self, source: str, file: str) -> None:
        self.source, self.file = source, file
        self.tree = ast.parse(source, file)
        self.getters = {
            each.name: each for each in self.tree.body if isinstance(each, ast.FunctionDef) and each.name in _GETTERS
        }
        has_model = any(isinstance(each, ast.ClassDef) and each.name == "Model" for each in self.tree.body)
        if not has_model or len(self.getters) < len(_GETTERS):
            raise InputError("a KernelBench problem defines `Model`, `get_inputs` and `get_init_inputs`")
        self.constants = _without_overwritten([one for each in self.tree.body for one in _constants_of(each)])
        self.kept = self._kept_statements()
        pinned = {constant.name for each in self.kept for constant in _constants_of(each)}
        self.constants = [constant for constant in self.constants if constant.name not in pinned]
        self.sizes: dict[str, int] = {}
        self._name_sizes()

    def _kept_statements(self) -> list[ast.stmt]:
        """The model, and all that it reads from the file's top level. Those constants cannot change."""
        others = [each for each in self.tree.body if each not in self.getters.values()]
        names = [constant.name for constant in self.constants]
        read = {name for name in names if names.count(name) > 1}
        kept: list[ast.stmt] = []
        while True:
            wider = [
                each
                for each in others
                if not _constants_of(each) or any(constant.name in read for constant in _constants_of(each))
            ]
            if wider == kept:
                return kept
            kept = wider
            read |= set(_globals_read(symtable.symtable("\n".join(map(ast.unparse, kept)), self.file, "exec")))

    def _lift(self, node: ast.expr, wanted: str, least: int, lifted: list[Constant]) -> ast.expr:
        """Gives a name to a size that has none."""
        value = _whole_number(node)
        if value is None or value < least:
            return node
        name = free_name(wanted, {*names_in(self.tree), *self.sizes})
        self.sizes[name] = value
        lifted.append(Constant(name, ast.Constant(value)))
        return ast.copy_location(ast.Name(name, ast.Load()), node)

    def _name_sizes(self) -> None:
        named: list[Constant] = []
        for constant in self.constants:
            value = _whole_number(constant.value)
            if _SETTINGS.search(constant.name.lower()) and not (constant.name == "dim" and (value or 0) > 8):
                pass
            elif value is not None and value > 1 and free_name(constant.name) == constant.name:
                self.sizes[constant.name] = value
            elif isinstance(constant.value, ast.Tuple | ast.List):
                parts = [self._lift(e, f"{constant.name}_{i}", 2, named) for i, e in enumerate(constant.value.elts)]
                constant.value = ast.copy_location(type(constant.value)(parts, ast.Load()), constant.value)
            named.append(constant)
        for call in ast.walk(self.getters["get_inputs"]):
            if isinstance(call, ast.Call) and ast.unparse(call.func) in ("torch.rand", "torch.randn"):
                call.args = [self._lift(e, f"size_{i}", _SMALLEST_LITERAL_SIZE, named) for i, e in enumerate(call.args)]
        self.constants = named

    def needed_by(self, node: ast.AST, given: Iterable[str]) -> list[Constant]:
        """The constants that `node` reads, directly or not, in the file's order. `given` ones read no others."""
        wanted, needed, ends = names_in(node), [], set(given)
        for constant in reversed(self.constants):
            if constant.name in wanted:
                needed.append(constant)
                wanted |= set() if constant.name in ends else names_in(constant.value)
        return needed[::-1]

    def text_of(self, statement: ast.stmt) -> str:
        """As written, with its decorators and comments."""
        first = min(each.lineno for each in (statement, *getattr(statement, "decorator_list", ())))
        return "\n".join(self.source.split("\n")[first - 1 : statement.end_lineno])
