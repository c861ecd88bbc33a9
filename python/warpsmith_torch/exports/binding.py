"""The C++ that every export shares. PyTorch's headers and the verified file never meet in one translation unit."""

import json
import re
import textwrap
from dataclasses import dataclass

from ..dtypes import DTYPES, is_float
from ..expressions import names_in
from ..task import Axis, End, Scalar, Tensor
from .kernel import Kernel, fill

_TWINS = {"i8": "char", "i64": "long long", "u64": "unsigned long long"}  # C++ has two types for each, in use.


@dataclass
class Parameter:
    name: str
    cpp: str
    schema: str
    python: str


def _number_parameter(name: str, dtype: str) -> Parameter:
    if dtype == "bool":
        return Parameter(name, "bool", "bool", "bool")
    return Parameter(name, "double", "float", "float") if is_float(dtype) else Parameter(name, "int64_t", "int", "int")


def _indented(lines: list[str]) -> str:
    return textwrap.indent("\n".join(lines), "  ")


def _arithmetic(text: str) -> str:
    return re.sub(r"\b(min|max)\s*\(", r"std::\1<int64_t>(", " ".join(text.split()))


def _end(end: End, dtype: str) -> str:
    return _arithmetic(end) if isinstance(end, str) else repr(end) if is_float(dtype) else str(int(end))


def kernel_file(kernel: Kernel, source: str | None = None) -> str:
    """The verified code, and the task's call of it."""
    task = kernel.task
    lines = [f"int {axis.name} = (int)warpsmith_axes[{i}];" for i, axis in enumerate(task.axes)]
    for i, tensor in enumerate(task.tensors):
        element = DTYPES[tensor.dtype].cuda
        pointer = f"warpsmith_either<{element}, {_TWINS[tensor.dtype]}>" if tensor.dtype in _TWINS else element + "*"
        lines.append(f"{pointer} {tensor.name}{{({element}*)warpsmith_tensors[{i}]}};")
    for i, scalar in enumerate(task.scalars):
        given = _number_parameter(scalar.name, scalar.dtype).cpp.replace("int64_t", "long")
        own = DTYPES[scalar.dtype].cuda
        lines.append(f"{own} {scalar.name} = ({own})*(const {given}*)warpsmith_scalars[{i}];")
    lines += [kernel.setup + ";"] * bool(kernel.setup) + [kernel.call + ";"]
    return (source or kernel.source).rstrip() + fill(
        "launch.cu.in",
        undefined="\n".join(f"#undef {name}" for name in (*task.names, "stream")),
        declarations=f"{kernel.declarations};\n" if kernel.declarations else "",
        body=_indented(lines),
        takes_stream=json.dumps("stream" in names_in(f"{kernel.setup} {kernel.call}")),
    )


class Binding:
    """`run` takes `arguments`, which name inputs and scalars; then any axes that their shapes do not give; then the
    outputs, unless it `returns` them."""

    def __init__(self, kernel: Kernel, arguments: list[str], returns: bool) -> None:
        self.kernel, self.task, self.returns = kernel, kernel.task, returns
        self.given = kernel.inputs + ([] if returns else kernel.outputs)
        self.readings = kernel.readings(self.given)
        self.unread = [name for name, reading in self.readings.items() if reading is None]
        known = {each.name: self._tensor_parameter(each) for each in self.given}
        known |= {each.name: _number_parameter(each.name, each.dtype) for each in self.task.scalars}
        known |= {name: _number_parameter(name, "i32") for name in self.unread}
        outputs = [] if returns else [each.name for each in kernel.outputs]
        self.parameters = [known[name] for name in (*arguments, *self.unread, *outputs)]

    def _tensor_parameter(self, tensor: Tensor) -> Parameter:
        schema = "Tensor" if tensor.role == "in" else f"Tensor(a{self.task.tensors.index(tensor)}!)"
        return Parameter(tensor.name, "at::Tensor", schema, "torch.Tensor")

    def schema(self, name: str) -> str:
        results = ", ".join("Tensor" for _ in self.kernel.outputs)
        parameters = ", ".join(f"{each.schema} {each.name}" for each in self.parameters)
        return f"{name}({parameters}) -> {results if len(self.kernel.outputs) == 1 else f'({results})'}"

    def _axis_lines(self, axis: Axis) -> list[str]:
        name, reading = axis.name, self.readings.get(axis.name)
        if not axis.is_free:
            return [f"const int64_t {name} = {_arithmetic(axis.least) if axis.is_derived else axis.min};"]
        lines = []
        if reading is not None:
            lines.append(f"const int64_t {name} = {reading.text(f'{reading.tensor}.size({reading.dimension})', '/')};")
        if axis.values:
            is_listed = " || ".join(f"{name} == {value}" for value in axis.values)
            return [
                *lines,
                f'TORCH_CHECK_VALUE({is_listed}, "{name} is ", {name}, ", and must be one of {axis.values}");',
            ]
        low = f"std::max<int64_t>({axis.min}, {_arithmetic(axis.least)})" if axis.least else axis.min
        high = f"std::min<int64_t>({axis.max}, {_arithmetic(axis.most)})" if axis.most else axis.max
        return [*lines, f'check_axis("{name}", {name}, {low}, {high}, {axis.multiple_of});']

    def _scalar_line(self, scalar: Scalar) -> str:
        low, high = (_end(end, scalar.dtype) for end in scalar.range)
        cpp = _number_parameter(scalar.name, scalar.dtype).cpp
        if all(each.name != scalar.name for each in self.parameters):
            return f"const {cpp} {scalar.name} = {low};"
        compared = cpp if scalar.dtype == "f64" or cpp != "double" else "float"
        return f'check_scalar<{compared}>("{scalar.name}", {scalar.name}, {low}, {high});'

    def _tensor_lines(self, tensor: Tensor, device: str) -> list[str]:
        name, shape = tensor.name, "{" + ", ".join(map(_arithmetic, tensor.shape)) + "}"
        if tensor not in self.given:
            options = f"at::TensorOptions({device}).dtype(at::k{DTYPES[tensor.dtype].aten})"
            return [f"at::Tensor {name} = at::empty(at::IntArrayRef({shape if tensor.shape else ''}), {options});"]
        lines = [f'check_shape("{name}", {name}, {shape});']
        if tensor.role == "in":
            return [*lines, f"if (!is_aligned({name}, {tensor.alignment})) {name} = {name}.clone();"]
        message = f"{name} must start on a boundary of {tensor.alignment} bytes"
        lines.append(f'TORCH_CHECK_VALUE(is_aligned({name}, {tensor.alignment}), "{message}");')
        return lines + [f"at::assert_no_overlap({name}, {each.name});" for each in self.given if each is not tensor]

    def _body(self) -> list[str]:
        task = self.task
        first = f"{self.given[0].name}.device()" if self.given else "at::Device(at::kCUDA, c10::cuda::current_device())"
        lines = [
            f'check_kind("{each.name}", {each.name}, at::k{DTYPES[each.dtype].aten}, {len(each.shape)});'
            for each in self.given
        ]
        lines += [line for axis in task.axes for line in self._axis_lines(axis)]
        lines += map(self._scalar_line, task.scalars)
        lines.append(f"const at::Device warpsmith_device = {first};")
        lines += [line for each in self.given for line in self._tensor_lines(each, "")]
        lines += [f'check_device("{each.name}", {each.name}, warpsmith_device);' for each in self.given]
        lines.append("const c10::cuda::CUDAGuard warpsmith_guard(warpsmith_device);")
        made = [each for each in task.tensors if each not in self.given]
        lines += [line for each in made for line in self._tensor_lines(each, "warpsmith_device")]
        axes = ", ".join(each.name for each in task.axes)
        tensors = ", ".join(f"{each.name}.data_ptr()" for each in task.tensors)
        scalars = ", ".join(f"&{each.name}" for each in task.scalars)
        lines.append(f"warpsmith_enqueue({{{axes}}}, {{{tensors}}}, {{{scalars}}});")
        results = ", ".join(each.name for each in self.kernel.outputs)
        return lines + ([f"return {{{results}}};"] if self.returns and results else [])

    def file(self, header: str, registration: str) -> str:
        count = len(self.kernel.outputs) * self.returns
        result = ("void", "at::Tensor")[count] if count < 2 else f"std::tuple<{', '.join(['at::Tensor'] * count)}>"
        return fill(
            "binding.cpp.in",
            header=header,
            result=result,
            parameters=", ".join(f"{each.cpp} {each.name}" for each in self.parameters),
            body=_indented(self._body()),
            registration=registration,
        )

    def library_file(self, namespace: str, name: str) -> str:
        """For the CPU too, whose tensors then get the same checks and a plain message."""
        registration = fill("library.cpp.in", namespace=namespace, name=name, schema=self.schema(name))
        return self.file("torch/library.h", registration.rstrip())
