"""Times a reference on the GPU, as the rival of a kernel."""

from collections.abc import Callable, Mapping
from typing import Any

import torch

from .reference import Output, Reference

_WARM_UP_CALLS = 3
_GATE_CYCLES = 20_000_000  # About 10 ms, in which Python queues the whole call.


def prepared_call(
    reference: Reference, values: Mapping[str, Any], outputs: list[Output], backend: str | None
) -> Callable[[], object]:
    """With no backend, the call is eager."""
    positional, named = reference.bind(values, outputs)
    function = reference.function
    if backend is not None:
        torch.compiler.reset()
        # The compiler would trace through a cache, and build an imported problem's model in every call.
        cached = {name: value for name, value in reference.names.items() if hasattr(value, "cache_info")}
        reference.names |= {name: torch.compiler.disable(value) for name, value in cached.items()}
        function = torch.compile(function, backend=backend, dynamic=False)
    return lambda: function(*positional, **named)


def time_us(call: Callable[[], object], samples: int, cold_cache: bool) -> list[float]:
    """Between two events, behind a kernel that spins, so that the host's time to launch is left out as ours is."""
    cache_bytes = torch.cuda.get_device_properties(torch.cuda.current_device()).L2_cache_size
    flushed = torch.empty(2 * cache_bytes if cold_cache else 0, dtype=torch.int8, device="cuda")
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    times = []
    for _ in range(_WARM_UP_CALLS + samples):
        flushed.zero_()
        torch.cuda._sleep(_GATE_CYCLES)
        start.record()
        call()
        end.record()
        end.synchronize()
        times.append(1000 * float(start.elapsed_time(end)))
    return times[_WARM_UP_CALLS:]
