"""A SOL-ExecBench solution. It holds no time, since only that benchmark's own harness may state one."""

import json

from ..errors import InputError
from .binding import Binding, kernel_file
from .kernel import Export, Kernel
from .torch_op import shell_flags

_MODULE = 'PYBIND11_MODULE(TORCH_EXTENSION_NAME, module) { module.def("run", &run); }'


def export(kernels: list[Kernel], output: str) -> Export:
    (kernel,) = kernels
    origin = kernel.origin("definition")
    arguments = origin["arguments"] if origin else kernel.task.given
    binding = Binding(kernel, arguments, returns=False)
    if binding.unread:
        raise InputError(
            f"a solution is given only tensors and scalars, and no tensor's shape gives `{binding.unread[0]}`"
        )
    sources = {"main.cpp": binding.file("torch/csrc/utils/pybind.h", _MODULE), "kernel.cu": kernel_file(kernel)}
    definition = origin["name"] if origin else kernel.task.name
    solution = {
        "name": f"warpsmith_{kernel.name}_{kernel.digest(*sources.values())}",
        "definition": definition,
        "author": "warpsmith",
        "description": kernel.evidence,
        "spec": {
            "languages": ["cuda_cpp"],
            "target_hardware": ["B200" if kernel.architecture.startswith("sm_100") else "LOCAL"],
            "entry_point": "main.cpp::run",
            "dependencies": [],
            "destination_passing_style": True,
            "binding": "torch",
            # Left out, these would default to --use_fast_math.
            "compile_options": {"cflags": ["-O2"], "cuda_cflags": shell_flags(kernel), "ld_flags": kernel.link_flags()},
        },
        "sources": [{"path": path, "content": text} for path, text in sources.items()],
    }
    notes = kernel.notes()
    if origin is None:
        order = ", ".join(each.name for each in binding.parameters)
        notes.append(
            f"The task is not from a definition. The solution is for one named {definition} that has: {order}."
        )
    output = output or f"{kernel.name}_solution.json"
    return Export(output, {output: json.dumps(solution, indent=2) + "\n"}, notes)
