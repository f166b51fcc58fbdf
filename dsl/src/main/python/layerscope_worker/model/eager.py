"""Runs a model as PyTorch does, before any export."""

import dataclasses
from typing import Any

import torch
from torch.utils import _pytree as pytree

from .. import tensor_files
from ..errors import Refusal
from . import adapting, methods, sources


@dataclasses.dataclass
class Outcome:
    results: list[torch.Tensor]  # the tensors that all steps returned
    state: list[str]  # the buffers that changed
    dropped: set[str]  # the types of the other objects that they returned


def run(model: torch.nn.Module, sample: sources.Steps) -> Outcome:
    """Runs all steps, and puts back the buffers that they changed."""
    if len(sample) == 1:
        return once(model, sample)
    with torch.random.fork_rng(devices=[]):
        first = once(model, sample)
    second = once(model, sample)
    if contents(first.results) != contents(second.results):
        raise Refusal(
            "The same steps give other outputs the second time, so the model has a state outside "
            "its buffers, which export would lose. Keep it in a tensor, with register_buffer."
        )
    return second


def once(model: torch.nn.Module, sample: sources.Steps) -> Outcome:
    # A version counts the writes to a tensor, also those that leave its values as they are.
    before = {
        name: (own, own._version, own.clone()) for name, own in methods.buffers(model).items()
    }
    results = []
    dropped: set[str] = set()
    with torch.no_grad():
        for method, call in sample:
            args, kwargs = pytree.tree_map(torch.clone, call)
            function = model if method == "forward" else getattr(model, method)
            tensors = adapting.tensors_in(function(*args, **kwargs), dropped)
            results += [tensor.clone() for tensor in tensors]
            if contents(call) != contents((args, kwargs)):
                raise Refusal("The model changes an input in place. Let it work on a clone.")
        after = methods.buffers(model)
        state = [
            name
            for name, (own, version, _) in before.items()
            if after.get(name) is not own or own._version != version
        ]
        for name in state:
            own, _, initial = before[name]
            owner, _, attribute = name.rpartition(".")
            setattr(model.get_submodule(owner), attribute, own.copy_(initial))
    if not results:
        raise Refusal("The model returns no tensor, so there is nothing to compare.")
    return Outcome(results, state, dropped)


def contents(tensors: Any) -> list[memoryview]:
    return list(map(tensor_files.bytes_of, pytree.tree_leaves(tensors)))
