"""Runs a model as PyTorch does, before any export."""

import torch
from torch.utils import _pytree as pytree

from . import methods, sources, tensor_files
from .errors import Refusal


def run(model: torch.nn.Module, sample: sources.Steps) -> tuple[list[torch.Tensor], list[str]]:
    """The outputs of all steps, and the names of the buffers that changed. Those are put back."""
    if len(sample) == 1:
        return once(model, sample)
    with torch.random.fork_rng(devices=[]):
        first, _ = once(model, sample)
    results, state = once(model, sample)
    if list(map(tensor_files.bytes_of, first)) != list(map(tensor_files.bytes_of, results)):
        raise Refusal(
            "The same steps give other outputs the second time, so the model has a state outside "
            "its buffers, which export would lose. Keep it in a tensor, with register_buffer."
        )
    return results, state


def once(model: torch.nn.Module, sample: sources.Steps) -> tuple[list[torch.Tensor], list[str]]:
    # A version counts the writes to a tensor, also those that leave its values as they are.
    before = {
        name: (own, own._version, own.clone()) for name, own in methods.buffers(model).items()
    }
    results = []
    with torch.no_grad():
        for method, call in sample:
            args, kwargs = pytree.tree_map(torch.clone, call)
            function = model if method == "forward" else getattr(model, method)
            leaves = pytree.tree_leaves(function(*args, **kwargs))
            results += [leaf.clone() for leaf in leaves if isinstance(leaf, torch.Tensor)]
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
    return results, state


def contents(call: sources.Call) -> list[memoryview]:
    return list(map(tensor_files.bytes_of, pytree.tree_leaves(call)))
