"""One module for each option of a recipe that changes the model.

A module has the option's key as its name, in snake case, and defines TRANSFORM. A script carries a
copy of each function that it calls, and of the worker's functions, classes and constants that those
name.
"""

import dataclasses
import enum
import importlib
import importlib.util
import re
from collections.abc import Callable
from typing import Any

from torch.fx import GraphModule

from ..requests import Recipe


class Phase(enum.Enum):
    """The state of the model when a function is applied to it."""

    EXPORTED = enum.auto()
    ANNOTATED = enum.auto()
    PREPARED = enum.auto()  # It has its observers, and they have seen nothing.
    CALIBRATED = enum.auto()
    CONVERTED = enum.auto()


@dataclasses.dataclass(frozen=True)
class Transform:
    # Each changes the model in place. It also gets the option's value, unless that is a flag.
    functions: dict[Phase, Callable[..., None]]
    # Whether each gets the calibration samples in place of a value.
    takes_samples: bool = False
    # Whether each also gets the earlier methods, so that weights which they share stay the same.
    takes_earlier: bool = False
    # Refuses a value that fits none of the model's methods.
    check: Callable[[list[GraphModule], Any], None] = lambda *_: None


def of(recipe: Recipe) -> list[tuple[Transform, Any]]:
    """The transforms that a recipe asks for, in its order, with their values."""
    named = {__name__ + "." + re.sub("([A-Z])", r"_\1", key).lower(): key for key in recipe}
    return [
        (importlib.import_module(module).TRANSFORM, recipe[key])
        for module, key in named.items()
        if importlib.util.find_spec(module)
    ]


def calls(
    recipe: Recipe, phase: Phase, samples: Any = (), earlier: Any = None
) -> list[tuple[Callable[..., None], list[Any]]]:
    """The functions of one phase, each with the arguments that follow the model."""
    return [
        (
            transform.functions[phase],
            ([samples] if transform.takes_samples else [] if value is True else [value])
            + ([earlier] if transform.takes_earlier and earlier else []),
        )
        for transform, value in of(recipe)
        if phase in transform.functions
    ]


def apply(
    recipe: Recipe, phase: Phase, model: GraphModule, samples: Any = (), earlier: Any = None
) -> None:
    for function, arguments in calls(recipe, phase, samples, earlier):
        function(model, *arguments)


def prepare(recipe: Recipe, models: list[GraphModule]) -> None:
    """Checks each value, and makes the changes that come before all else."""
    for transform, value in of(recipe):
        transform.check(models, value)
    for model in models:
        apply(recipe, Phase.EXPORTED, model)
