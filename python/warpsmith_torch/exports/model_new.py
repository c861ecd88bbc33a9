"""A KernelBench solution. It builds its layers as `Model` does, so that one seed gives both the same weights."""

import ast
import re

from ..dtypes import DTYPES, is_float
from ..errors import InputError
from .binding import Binding, kernel_file
from .kernel import Export, Kernel, fill, python_text
from .torch_op import architecture_function, shell_flags

_PLAIN_MODEL = "class Model(torch.nn.Module):\n    def __init__(self, *settings):\n        super().__init__()\n"
_IMPORTS = ("import warnings", "import torch", "from torch.utils.cpp_extension import load_inline")
_STRING_OR_COMMENT = re.compile(r"""("(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])'|//[^\n]*)|/\*.*?\*/""", re.DOTALL)


class _WithoutMaths(ast.NodeTransformer):
    """Keeps only constructors: KernelBench's checker objects to PyTorch's operations, and to words in docstrings."""

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.AST:
        node.body = [each for each in node.body if not (isinstance(each, ast.FunctionDef) and each.name == "forward")]
        node.name = "ModelNew" if node.name == "Model" else node.name
        return self.generic_visit(node)

    def visit_Name(self, node: ast.Name) -> ast.AST:
        return ast.Name("ModelNew", node.ctx) if node.id == "Model" else node

    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        return None if isinstance(node.value, ast.Constant) else self.generic_visit(node)

    def visit_Pass(self, _node: ast.Pass) -> None:
        return None

    def generic_visit(self, node: ast.AST) -> ast.AST:
        super().generic_visit(node)
        if isinstance(node, ast.stmt) and getattr(node, "body", None) == []:
            node.body = [ast.Expr(ast.Constant(...))]  # type: ignore[attr-defined]
        return node


def _attribute(path: str) -> str:
    return "self" + "".join(f"[{part}]" if part.isdigit() else f".{part}" for part in path.split("."))


def _forward(kernel: Kernel, binding: Binding, arguments: list[str], weights: dict[str, str], op: str) -> ast.stmt:
    values = {name: name for name in arguments} | {name: _attribute(path) for name, path in weights.items()}
    for each in kernel.inputs:
        # KernelBench casts labels and masks to its float type too.
        cast = "" if is_float(each.dtype) else f".to(torch.{DTYPES[each.dtype].torch})"
        values[each.name] += f"{'.detach()' * (each.name in weights)}{cast}.contiguous()"
    values |= {name: str(kernel.task.workloads[0][name]) for name in binding.unread}
    call = f"{op}({', '.join(values[each.name] for each in binding.parameters)})"
    changed = ", ".join(each.name for each in kernel.inputs if each.role == "inout")
    body = f"return {call}" if kernel.outputs else f"{call}; return {changed}"
    try:
        return ast.parse(f"def forward(self, {', '.join(arguments)}): {body}").body[0]
    except SyntaxError:
        raise InputError(f"one of {', '.join(arguments)} cannot be a name in Python; rename it in the task") from None


def _checkable(source: str) -> str:
    """The checker sees through `//` comments only."""
    text = _STRING_OR_COMMENT.sub(lambda found: found[1] or " ", source)
    if re.search(r"\bpass\b", re.sub(r"(//|#).*", "", text)):
        raise InputError("KernelBench's checker refuses the word `pass`; rename it in the file, and export again")
    return text


def export(kernels: list[Kernel], output: str) -> Export:
    (kernel,) = kernels
    plain = kernel.task.variables
    origin = kernel.origin("kernelbench") or {"model": _PLAIN_MODEL, "arguments": plain, "weights": {}}
    binding = Binding(kernel, [*origin["arguments"], *origin["weights"]], returns=True)
    cuda_source = kernel_file(kernel, _checkable(kernel.source))
    namespace = "warpsmith_" + kernel.digest(cuda_source, binding.library_file("", "run"))

    tree = _WithoutMaths().visit(ast.parse(origin["model"]))
    model = next(each for each in tree.body if isinstance(each, ast.ClassDef) and each.name == "ModelNew")
    model.body.append(_forward(kernel, binding, origin["arguments"], origin["weights"], f"torch.ops.{namespace}.run"))
    imports = [each for each in tree.body if isinstance(each, ast.Import | ast.ImportFrom)]
    rest = "\n\n\n".join(ast.unparse(each) for each in tree.body if each not in imports)
    used = [
        ast.unparse(each)
        for each in imports
        if any(re.search(rf"\b{re.escape((name.asname or name.name).split('.')[0])}\b", rest) for name in each.names)
    ]
    text = fill(
        "model_new.py.in",
        evidence=kernel.evidence,
        imports="\n".join(dict.fromkeys((*_IMPORTS, *used))),
        cuda_source=python_text(cuda_source),
        cpp_source=python_text(binding.library_file(namespace, "run")),
        architecture=architecture_function(kernel),
        namespace=namespace,
        flags=shell_flags(kernel),
        link_flags=kernel.link_flags(),
        model=rest,
    )
    notes = kernel.notes()
    if origin.get("has_dropout"):
        notes.append("The problem has dropout, which the kernel leaves out and KernelBench's own check leaves on.")
    if "benchmark" not in origin:
        notes.append(f"The task is not from KernelBench, so ModelNew has no weights and takes: {', '.join(plain)}.")
    output = output or f"{kernel.name}_model_new.py"
    return Export(output, {output: text}, notes)
