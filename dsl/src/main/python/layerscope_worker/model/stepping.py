"""Runs the steps of a sample, and takes the state from each to the next. Scripts carry copies."""

import dataclasses
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import torch
from torch.utils import _pytree as pytree

from .feedback import with_state


def buffers(module: torch.nn.Module) -> dict[str, torch.Tensor]:
    return dict(module.named_buffers(remove_duplicate=False))


class BufferCopies:
    """Keeps the copies that several modules have of the state's buffers equal."""

    def __init__(self, modules: Iterable[Any], state: list[str]) -> None:
        self.held = [buffers(module) for module in modules] if state else []
        self.initial = {
            name: own[name].clone() for own in self.held for name in state if name in own
        }

    def take_from(self, module: Any) -> None:
        self.set(buffers(module) if self.initial else {})

    def set(self, values: Mapping[str, torch.Tensor]) -> None:
        for own in self.held:
            for name in self.initial.keys() & values.keys() & own.keys():
                own[name].detach().copy_(values[name])


def outputs_of(module: Any, inputs: tuple[torch.Tensor, ...]) -> list[torch.Tensor]:
    with torch.no_grad():
        leaves = pytree.tree_leaves(module(*inputs))
        return [leaf.clone() for leaf in leaves if isinstance(leaf, torch.Tensor)]


def run_steps(
    modules: Mapping[str, Any], sample: Any, feeds: list[Any], state: list[str]
) -> list[Any]:
    """The outputs of each step. Afterwards the buffers are as they were."""
    copies = BufferCopies(modules.values(), state)
    results: list[Any] = []
    for (method, inputs), own in zip(sample, feeds, strict=True):
        results.append(outputs_of(modules[method], with_state(inputs, own, results)))
        copies.take_from(modules[method])
    copies.set(copies.initial)
    return results


@dataclasses.dataclass
class Calls:
    """The inputs of each call of one method, which can be gone through several times.

    Each call has the state that the float model has then: in its inputs, and in `module`.
    """

    method: str
    module: Any
    samples: Iterable[Any]
    feeds: list[Any]
    state: list[str]
    float_methods: Callable[[], Mapping[str, Any]]

    def __iter__(self) -> Iterator[tuple[torch.Tensor, ...]]:
        floats: Mapping[str, Any] = {}
        copies = BufferCopies([], [])
        for sample in self.samples:
            last = max(step for step, (method, _) in enumerate(sample) if method == self.method)
            if not floats and (self.state or any(self.feeds[: last + 1])):
                floats = self.float_methods()
                copies = BufferCopies([self.module, *floats.values()], self.state)
            results: list[Any] = []
            for (method, given), own in zip(sample[: last + 1], self.feeds, strict=False):
                inputs = with_state(given, own, results)
                if method == self.method:
                    yield inputs
                if floats:
                    results.append(outputs_of(floats[method], inputs))
                    copies.take_from(floats[method])
            copies.set(copies.initial)
