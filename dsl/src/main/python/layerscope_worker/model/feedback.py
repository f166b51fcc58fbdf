"""State that the host feeds back: inputs that hold what earlier steps returned.

Scripts carry a copy of `with_state`.
"""

import collections
import itertools
from collections.abc import Iterable, Sequence
from typing import Any

import torch

# Feed, as JSON. Each of its "parts" is [step, output, first row there, first row here, rows].
Feed = dict[str, Any]
# The inputs and the outputs of each step of a sample.
Recording = list[tuple[Sequence[torch.Tensor], Sequence[torch.Tensor]]]

# A shorter row may equal another by chance.
LEAST_ROW = 4
SAME = 1e-4


def with_state(inputs: Sequence[Any], feeds: list[Any], results: list[Any]) -> tuple[Any, ...]:
    """A step's inputs, with the `results` of the earlier steps written into them."""
    fed = list(inputs)
    for feed in feeds:
        parts = [(results[step][output], *rows) for step, output, *rows in feed["parts"]]
        fed[feed["input"]] = with_rows(inputs[feed["input"]], feed["shape"], feed["axis"], parts)
    return tuple(fed)


def with_rows(given: torch.Tensor, shape: list[int], axis: int, parts: Any) -> torch.Tensor:
    """A copy in that shape. Each part is (source, first row there, first row here, rows)."""
    value = given.expand(shape).clone()
    for source, start, to, rows in parts:
        value.narrow(axis, to, rows).copy_(source.narrow(axis, start, rows))
    return value


def whole_shapes(inputs: Sequence[Any], feeds: list[Any]) -> tuple[Any, ...]:
    """A step's inputs in the shapes that it takes. A sample may hold one zero for a state."""
    return with_state(inputs, [feed | {"parts": []} for feed in feeds], [])


def find(recordings: Iterable[Recording]) -> list[list[Feed]]:
    """For each step, the rows of its inputs that equal an earlier output's in every sample."""
    inputs, outputs = Fingerprints(), Fingerprints()
    steps = 0
    for recording in recordings:
        steps = len(recording)
        for step, (given, returned) in enumerate(recording):
            inputs.add(step, given)
            outputs.add(step, returned)
    earlier = collections.defaultdict(list)
    for (step, index, axis), prints in outputs.rows.items():
        earlier[axis, row_shape(outputs.shapes[step, index], axis)].append((step, index, prints))
    feeds: list[list[Feed]] = [[] for _ in range(steps)]
    for (step, index), shape in inputs.shapes.items():
        found = [
            (axis, matching(inputs.rows[step, index, axis], sources, axis is None))
            for axis in axes(shape)
            if (sources := [one for one in earlier[axis, row_shape(shape, axis)] if one[0] < step])
        ]
        axis, rows = max(
            found, key=lambda one: len(one[1]) / length(shape, one[0]), default=(0, [])
        )
        if rows:
            parts = joined(rows) if axis is not None else [[*rows[0][:2], 0, 0, shape[0]]]
            feeds[step].append({"input": index, "shape": shape, "axis": axis or 0, "parts": parts})
    return feeds


def axes(shape: list[int]) -> list[int | None]:
    """Those along which a tensor may be put together. None stands for the tensor as one row."""
    size = torch.Size(shape).numel()
    return [None, *(axis for axis, rows in enumerate(shape) if size >= LEAST_ROW * rows)]


def length(shape: list[int], axis: int | None) -> int:
    return 1 if axis is None else shape[axis]


def row_shape(shape: list[int], axis: int | None) -> tuple[int, ...]:
    return tuple(size for other, size in enumerate(shape) if other != axis)


class Fingerprints:
    """A few random sums of each row of each float tensor, for one sample after another."""

    def __init__(self) -> None:
        self.shapes: dict[tuple[int, int], list[int]] = {}
        self.rows: dict[tuple[int, int, int | None], torch.Tensor] = {}

    def add(self, step: int, tensors: Sequence[torch.Tensor]) -> None:
        for index, tensor in enumerate(tensors):
            if tensor.is_floating_point() and tensor.dim() and tensor.numel():
                shape = self.shapes[step, index] = list(tensor.shape)
                for axis in axes(shape):
                    rows = tensor.movedim(axis or 0, 0).reshape(length(shape, axis), -1)
                    factors = torch.randn(rows.shape[1], 4, generator=torch.Generator())
                    known = self.rows.get((step, index, axis), torch.empty(0))
                    self.rows[step, index, axis] = torch.cat([known, rows @ factors], 1)


def matching(wanted: torch.Tensor, sources: list[Any], latest: bool) -> list[tuple[int, ...]]:
    """For each row that is not zero and has a source: its step, output, row there and row here."""
    places = [(step, index, row) for step, index, own in sources for row in range(len(own))]
    known = torch.cat([own for _, _, own in sources])
    distances = torch.cdist(wanted, known, compute_mode="donot_use_mm_for_euclid_dist")
    equal = distances < SAME * wanted.norm(dim=1, keepdim=True)
    found: dict[tuple[int, ...], int] = {}
    for row in equal.any(1).nonzero().flatten().tolist():
        # A token that comes twice has equal rows, and a cache holds them in their order.
        options = [places[at] for at in equal[row].nonzero().flatten().tolist()]
        unused = [place for place in options if place not in found]
        if unused:
            found[unused[-1 if latest else 0]] = row
    return [(*place, row) for place, row in found.items()]


def joined(rows: list[tuple[int, ...]]) -> list[list[int]]:
    """Neighbouring rows from one output, as parts."""
    runs = itertools.groupby(enumerate(rows), lambda r: (*r[1][:2], r[1][2] - r[0], r[1][3] - r[0]))
    return [[*own[0][1], len(own)] for own in (list(run) for _, run in runs)]
