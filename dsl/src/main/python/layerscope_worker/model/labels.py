"""Takes the labels out of samples that come from a loader for training."""

import contextlib
import copy
import inspect
from collections.abc import Mapping
from typing import Any

import torch
from torch.utils import _pytree as pytree

from . import adapting, sources

NAMES = ("label", "labels")


class Labels:
    """Decides on the first sample what is a label, and treats the others alike."""

    def __init__(self, model: torch.nn.Module) -> None:
        self.model = model
        self.parameters = inspect.signature(model.forward).parameters
        self.inputs: int | None = None
        self.keys: set[Any] | None = None
        self.found = False

    def split(self, sample: Any) -> tuple[Any, Any]:
        """The sample without its label, and the label or None."""
        if isinstance(sample, Mapping):
            if self.keys is None:
                self.keys = self.label_keys(sample)
            kept = {key: value for key, value in sample.items() if key not in self.keys}
            self.found |= len(kept) < len(sample)
            return kept, next((sample[key] for key in sample if key not in kept), None)
        if not isinstance(sample, tuple | list) or len(sample) < 2:
            return sample, None
        if self.inputs is None:
            self.inputs = self.count_inputs(sample)
        if len(sample) <= self.inputs:
            return sample, None
        self.found = True
        keywords = self.inputs == 1 and self.are_keywords(sample[0])
        return self.split(sample[0])[0] if keywords else sample[: self.inputs], sample[-1]

    def label_keys(self, sample: Mapping[Any, Any]) -> set[Any]:
        named = sample.keys() & NAMES
        if not named:
            return set()
        rest = {key: value for key, value in sample.items() if key not in named}
        return named if adds_only_a_loss(self.outputs(**sample), self.outputs(**rest)) else set()

    def are_keywords(self, item: Any) -> bool:
        return isinstance(item, Mapping) and not self.parameters.keys().isdisjoint(item)

    def count_inputs(self, sample: tuple[Any, ...] | list[Any]) -> int:
        """How many of a sample's elements, from the first, the model takes."""
        if len(sample) == 2 and self.are_keywords(sample[0]):
            return 1
        places = [p for p in self.parameters.values() if p.kind <= p.VAR_POSITIONAL]
        if not places or any(place.kind == place.VAR_POSITIONAL for place in places):
            return len(sample)
        if len(sample) > len(places):
            return len(places) if len(sample) == len(places) + 1 else len(sample)
        last = places[len(sample) - 1]
        if last.default is last.empty:
            return len(sample)
        if last.name in NAMES:
            return len(sample) - adds_only_a_loss(self.outputs(*sample), self.outputs(*sample[:-1]))
        return len(sample) - self.is_refused(sample)

    def is_refused(self, sample: tuple[Any, ...] | list[Any]) -> bool:
        """Whether the last element holds class numbers, and the model runs only without them."""
        *inputs, last = sample
        if not isinstance(last, torch.Tensor):
            return isinstance(last, int | str)
        if last.dim() > 1 or last.is_floating_point():
            return False
        return self.outputs(*sample) is None and self.outputs(*inputs) is not None

    def outputs(self, /, *args: Any, **kwargs: Any) -> list[torch.Tensor] | None:
        """What a copy of the model returns, or None if it fails."""
        with contextlib.suppress(Exception), torch.no_grad():
            args, kwargs = pytree.tree_map(sources.as_input, (args, kwargs))
            return adapting.tensors_in(copy.deepcopy(self.model).eval()(*args, **kwargs), set())
        return None


def adds_only_a_loss(given: list[torch.Tensor] | None, without: list[torch.Tensor] | None) -> bool:
    """Whether an argument makes a model fail, or changes none of its outputs but for scalars."""
    return without is not None and all(
        one.dim() == 0 or any(torch.equal(one, other) for other in without) for one in given or []
    )
