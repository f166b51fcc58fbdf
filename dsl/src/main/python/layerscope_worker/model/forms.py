"""A method of a program has fixed inputs, so each form in which one is called needs its own."""

from typing import Any

import torch
from torch.utils import _pytree as pytree

from .. import tensor_files
from ..errors import Refusal, require_known
from . import sources

MOST_FORMS = 3


def with_a_method_for_each(model: torch.nn.Module, sample: sources.Steps) -> sources.Steps:
    """Renames the steps that call `forward` with other shapes to `forward_2`, and so on."""
    known = [name for name in dir(type(model)) if not hasattr(torch.nn.Module, name)]
    forms: dict[str, list[Any]] = {}
    renamed = []
    for step, (method, call) in enumerate(sample):
        require_known(method, ["forward", *known], f"The model has no method '{method}'.")
        form, own = pytree.tree_map(tensor_files.type_of, call), forms.setdefault(method, [])
        own += [] if form in own else [form]
        if len(own) > MOST_FORMS:
            raise Refusal(
                f"By step {step}, {method} has had {len(own)} sets of shapes, types or keywords, "
                f"and each is a method of the program. Pad the inputs to at most {MOST_FORMS}."
            )
        name = method if form == own[0] else f"{method}_{own.index(form) + 1}"
        if name != method:
            setattr(model, name, getattr(model, method))
        renamed.append((name, call))
    return renamed


def first_of_each_form(sample: sources.Steps) -> list[sources.Call]:
    """For each step the first call of the same method and form, whose order of keywords counts."""
    forms = [(method, pytree.tree_map(tensor_files.type_of, call)) for method, call in sample]
    return [sample[forms.index(form)][1] for form in forms]


def first_calls(sample: sources.Steps) -> dict[str, sources.Call]:
    first: dict[str, sources.Call] = {}
    for method, call in sample:
        first.setdefault(method, call)
    return first
