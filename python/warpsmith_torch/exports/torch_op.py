"""A Python package that builds and registers a `torch.library` op."""

import keyword
import re
import shlex
from pathlib import Path

from ..dtypes import DTYPES, is_float
from ..errors import InputError
from ..task import Tensor, free_name
from .binding import Binding, kernel_file
from .kernel import Export, Kernel, fill, python_text


def _python_arithmetic(text: str) -> str:
    return re.sub(r"\b(min|max)\s*\(", r"torch.sym_\1(", " ".join(text.split())).replace("/", "//")


def _tuple(items: list[str]) -> str:
    return ", ".join(items) + "," * (len(items) == 1)


def architecture_function(kernel: Kernel) -> str:
    return fill("architecture.py.in", architecture=kernel.architecture.removeprefix("sm_")).rstrip()


def shell_flags(kernel: Kernel) -> list[str]:
    """PyTorch hands them to a shell as they are, and nvcc takes a comma as the start of another."""
    return [shlex.quote(flag.replace(",", "\\,")) for flag in kernel.flags()]


class _Op:
    def __init__(self, kernel: Kernel, name: str) -> None:
        self.kernel, self.name = kernel, name
        for each in kernel.task.names:
            if keyword.iskeyword(each) or each in ("torch", "ctx"):
                raise InputError(f"`{each}` cannot be a name in the op's Python; rename it in the task")
        self.binding = Binding(kernel, kernel.task.variables, returns=True)
        self.arguments = [each.name for each in self.binding.parameters]
        self.files = {
            f"{name}_kernel.cu": kernel_file(kernel),
            f"{name}_binding.cpp": self.binding.library_file("warpsmith", name),
        }

    def axis_lines(self) -> list[str]:
        lines = []
        for axis in self.kernel.task.axes:
            if not axis.is_free:
                lines.append(f"    {axis.name} = {_python_arithmetic(axis.least) if axis.is_derived else axis.min}")
            elif (reading := self.binding.readings[axis.name]) is not None:
                lines.append(f"    {axis.name} = {reading.text(f'{reading.tensor}.shape[{reading.dimension}]', '//')}")
        return lines

    def registration(self) -> str:
        """Its fake kernel tells torch.compile the shapes of the results."""
        device = f"{self.kernel.inputs[0].name}.device" if self.kernel.inputs else '"cuda"'
        results = [
            f"torch.empty([{', '.join(map(_python_arithmetic, each.shape))}], "
            f"dtype=torch.{DTYPES[each.dtype].torch}, device={device})"
            for each in self.kernel.outputs
        ]
        digest, flags = self.kernel.digest(*self.files.values()), shell_flags(self.kernel)
        lines = [
            f'_build("{self.name}", "{digest}", {flags}, {self.kernel.link_flags()})\n\n',
            f'@torch.library.register_fake("warpsmith::{self.name}")',
            f"def _({', '.join(self.arguments)}):",
            *self.axis_lines(),
            f"    return {', '.join(results) or None}",
        ]
        return "\n".join(lines)


def _gradient_of(name: str, tensors: list[Tensor]) -> Tensor | None:
    spellings = ("grad_{}", "{}_grad", "d_{}", "d{}")
    return next((each for each in tensors for spelling in spellings if spelling.format(each.name) == name), None)


class _Autograd:
    """Joins the two tasks by their names."""

    def __init__(self, forward: _Op, backward: _Op) -> None:
        self.forward, self.backward = forward, backward
        self.inputs, self.outputs = forward.kernel.inputs, forward.kernel.outputs
        if any(each.role == "inout" for each in self.inputs):
            raise InputError("an op that changes an input cannot have autograd; give the task a separate output")
        self.saved: list[str] = []
        self.kept: list[str] = []
        self.gradients: dict[str, str] = {}  # The backward task's tensor, by the input that it is for.
        self.lines: list[str] = []
        for each in (each for each in backward.kernel.task.tensors if each.role in ("out", "inout")):
            of = _gradient_of(each.name, [tensor for tensor in self.inputs if is_float(tensor.dtype)])
            if of is None:
                names = ", ".join(f"grad_{tensor.name}" for tensor in self.inputs if is_float(tensor.dtype))
                raise InputError(f"the backward task's output `{each.name}` is no input's gradient; use one of {names}")
            self.gradients[of.name] = each.name
            if each.role == "inout":
                self._save(of.name)
                self.lines.append(f"{each.name} = torch.zeros_like({of.name})")
        self.arguments = [self._argument(name) for name in backward.arguments]

    def _save(self, name: str) -> None:
        self.saved += [] if name in self.saved else [name]

    def _argument(self, name: str) -> str:
        task = self.forward.kernel.task
        scalars = {each.name: each for each in task.scalars}
        if name in (each.name for each in (*self.inputs, *self.outputs)):
            self._save(name)
        elif name in scalars and scalars[name].is_fixed and not isinstance(value := scalars[name].range[0], str):
            return repr(value if is_float(scalars[name].dtype) else int(value))
        elif name in self.forward.arguments or name in (axis.name for axis in task.axes):
            self.kept.append(name)
            return f"ctx.kept_{name}"
        elif (of := _gradient_of(name, self.outputs)) is not None:
            return f"gradients[{self.outputs.index(of)}].contiguous()"
        elif name not in self.gradients.values():
            known = [
                *self.forward.arguments,
                *(f"{start}{each.name}" for each in self.outputs for start in ("", "grad_")),
            ]
            raise InputError(
                f"the forward task has nothing for the backward task's `{name}`; it has {', '.join(known)}"
            )
        return name

    def registration(self) -> str:
        results = [each.name for each in self.backward.kernel.outputs]
        call = f"torch.ops.warpsmith.{self.backward.name}.default({', '.join(self.arguments)})"
        unused = [i for i, each in enumerate(self.outputs) if f"gradients[{i}].contiguous()" not in self.arguments]
        lines = [
            "def _keep(ctx, inputs, output):",
            f"    {_tuple(self.forward.arguments)}, {', '.join(each.name for each in self.outputs)} = ".replace(
                ",,", ","
            )
            + ("*inputs, output" if len(self.outputs) == 1 else "*inputs, *output"),
            *(self.forward.axis_lines() if self.kept else []),
            f"    ctx.save_for_backward({', '.join(self.saved)})",
            *(f"    ctx.kept_{name} = {name}" for name in self.kept),
            *(
                [f"    ctx.mark_non_differentiable({', '.join(self.outputs[i].name for i in unused)})"]
                if unused
                else []
            ),
            "\n\ndef _gradients(ctx, *gradients):",
        ]
        for i, each in enumerate(self.inputs):
            if each.name not in self.gradients and is_float(each.dtype):
                lines.append(f"    if ctx.needs_input_grad[{i}]:")
                lines.append(f'        raise RuntimeError("the backward task gives no gradient for {each.name}")')
        lines += [f"    {_tuple(self.saved)} = ctx.saved_tensors"] if self.saved else []
        lines += ["    " + line for line in (*self.lines, f"{', '.join(results)} = {call}" if results else call)]
        lines.append(f"    return {_tuple([self.gradients.get(name, 'None') for name in self.forward.arguments])}\n\n")
        lines.append(
            f'torch.library.register_autograd("warpsmith::{self.forward.name}", _gradients, setup_context=_keep)'
        )
        return "\n".join(lines)


def export(kernels: list[Kernel], output: str) -> Export:
    name = free_name(kernels[0].name, ("torch", "load", "warnings"))
    ops = [_Op(kernel, name + suffix) for kernel, suffix in zip(kernels, ("", "_backward"), strict=False)]
    parts = [op.registration() for op in ops] + ([_Autograd(*ops).registration()] if len(ops) > 1 else [])
    package = fill(
        "op.py.in",
        documentation=python_text("\n\n".join(f"{each.evidence}\n{each.contract.strip()}" for each in kernels)),
        name=name,
        architecture=architecture_function(kernels[0]),
        ops="\n\n\n".join(parts),
        parameters=", ".join(f"{each.name}: {each.python}" for each in ops[0].binding.parameters),
        arguments=", ".join(ops[0].arguments),
    )
    folder = Path(output or f"{name}_op")
    files = {"__init__.py": package} | {file: text for op in ops for file, text in op.files.items()}
    use = f"Use it with: from {folder.name} import {name}; {name}({', '.join(ops[0].arguments)})"
    notes = [note for kernel in kernels for note in kernel.notes()]
    return Export(str(folder), {str(folder / file): text for file, text in files.items()}, [*notes, use])
