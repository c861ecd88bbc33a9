"""Finds how freely each float input can be drawn. KernelBench's own lie in [0, 1), where many wrong kernels pass."""

from collections.abc import Callable, Mapping

import torch

from ..errors import InputError

Range = tuple[float, float] | None

_LADDER: tuple[Range, ...] = (None, (-1.0, 1.0), (1e-6, 1.0))
_LARGE = 1e6  # As large as the harness draws them. Exponentials and long products of it overflow.


def _drawn(like: torch.Tensor, allowed: Range) -> torch.Tensor:
    low, high = allowed or (-_LARGE, _LARGE)
    return torch.empty(like.shape, dtype=torch.float64).uniform_(low, high)


def widest_ranges(
    inputs: Mapping[str, torch.Tensor],
    weights: Mapping[str, torch.Tensor],
    run: Callable[[dict[str, torch.Tensor]], list[torch.Tensor]],
) -> dict[str, Range]:
    """The widest at which the outputs stay finite in float32. The weights all share one."""

    def is_finite(ranges: dict[str, Range]) -> bool:
        outputs = run({name: _drawn(like, ranges[name]) for name, like in {**inputs, **weights}.items()})
        return all(bool(output.float().isfinite().all()) for output in outputs)

    for allowed in _LADDER:
        ranges: dict[str, Range] = dict.fromkeys([*inputs, *weights], allowed)
        if is_finite(ranges):
            break
    else:
        raise InputError("its outputs are not finite even where every input and weight is in (0, 1]")
    for group in (*([name] for name in inputs), list(weights)):
        wider = (ranges | dict.fromkeys(group, each) for each in _LADDER[: _LADDER.index(allowed)])
        ranges = next(filter(is_finite, wider), ranges)
    return ranges
