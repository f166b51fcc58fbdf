"""Runs a model as PyTorch does, before any export."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import torch
from torch.utils import _pytree as pytree

from .. import tensor_files
from ..errors import Refusal
from . import adapting, feedback, sources, stepping


@dataclasses.dataclass
class Outcome:
    results: list[list[torch.Tensor]]  # the tensors that each step returned
    state: list[str]  # the buffers that changed
    dropped: set[str]  # the types of the other objects that they returned


def run(model: torch.nn.Module, sample: sources.Steps) -> Outcome:
    """As `once`, but it refuses a model whose state is not in buffers."""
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


def once(model: torch.nn.Module, sample: sources.Steps, feeds: Sequence[Any] = ()) -> Outcome:
    """Runs all steps, and puts back the buffers that they changed."""
    # A version counts the writes to a tensor, also those that leave its values as they are.
    before = {
        name: (own, own._version, own.clone()) for name, own in stepping.buffers(model).items()
    }
    results: list[list[torch.Tensor]] = []
    dropped: set[str] = set()
    with torch.no_grad():
        for step, (method, call) in enumerate(sample):
            if feeds:
                leaves, spec = pytree.tree_flatten(call)
                call = spec.unflatten(feedback.with_state(leaves, feeds[step], results))
            args, kwargs = pytree.tree_map(torch.clone, call)
            function = model if method == "forward" else getattr(model, method)
            tensors = adapting.tensors_in(function(*args, **kwargs), dropped)
            results.append([tensor.clone() for tensor in tensors])
            if contents(call) != contents((args, kwargs)):
                raise Refusal("The model changes an input in place. Let it work on a clone.")
        after = stepping.buffers(model)
        state = [
            name
            for name, (own, version, _) in before.items()
            if after.get(name) is not own or own._version != version
        ]
        for name in state:
            own, _, initial = before[name]
            owner, _, attribute = name.rpartition(".")
            setattr(model.get_submodule(owner), attribute, own.copy_(initial))
    if not any(results):
        raise Refusal("The model returns no tensor, so there is nothing to compare.")
    return Outcome(results, state, dropped)


def contents(tensors: Any) -> list[memoryview]:
    return list(map(tensor_files.bytes_of, pytree.tree_leaves(tensors)))
