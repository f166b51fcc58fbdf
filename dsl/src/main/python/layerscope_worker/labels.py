"""Takes the labels out of samples that come from a loader for training."""

import contextlib
import copy
import inspect
from collections.abc import Mapping
from typing import Any

import torch
from torch.utils import _pytree as pytree

from . import sources

NAMES = ("label", "labels")


class Labels:
    """Decides on the first sample what is a label, and treats the others alike."""

    def __init__(self, model: torch.nn.Module) -> None:
        self.model = model
        self.parameters = inspect.signature(model.forward).parameters
        self.inputs: int | None = None
        self.found = False

    def without(self, sample: Any) -> Any:
        if isinstance(sample, Mapping):
            kept = {key: value for key, value in sample.items() if not self.is_label(key)}
            self.found |= len(kept) < len(sample)
            return kept
        if not isinstance(sample, tuple | list) or len(sample) < 2:
            return sample
        if self.inputs is None:
            self.inputs = self.count_inputs(sample)
        if len(sample) <= self.inputs:
            return sample
        self.found = True
        keywords = self.inputs == 1 and self.are_keywords(sample[0])
        return self.without(sample[0]) if keywords else sample[: self.inputs]

    def is_label(self, name: Any) -> bool:
        """Whether the model can do without an argument that is named like a label."""
        parameter = self.parameters.get(name)
        return name in NAMES and (parameter is None or parameter.default is not parameter.empty)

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
        optional = last.default is not last.empty
        is_label = self.is_label(last.name) or (optional and self.is_refused(sample))
        return len(sample) - is_label

    def is_refused(self, sample: tuple[Any, ...] | list[Any]) -> bool:
        """Whether the last element holds class numbers, and the model fails when it gets them."""
        *inputs, last = sample
        if not isinstance(last, torch.Tensor):
            return isinstance(last, int | str)
        if last.dim() > 1 or last.is_floating_point():
            return False
        with contextlib.suppress(Exception), torch.no_grad():
            copy.deepcopy(self.model).eval()(*pytree.tree_map(sources.as_input, inputs), last)
            return False
        return True
