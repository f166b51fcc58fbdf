"""ExecuTorch's quantizer as a recipe asks for it."""

import difflib
import functools
import itertools
from typing import Any

from torch.fx import GraphModule

from . import recipes, upstream
from .errors import Refusal

# RecipeOptions, as JSON.
Recipe = dict[str, Any]

OBSERVERS = {
    "MOVING_AVERAGE": "MovingAverageMinMaxObserver",
    "MIN_MAX": "MinMaxObserver",
    "HISTOGRAM": "HistogramObserver",
}


def settings(recipe: Recipe, part: Recipe | None = None) -> upstream.Settings:
    """Those of a part, with the gaps filled from the whole recipe and then by the defaults."""
    chosen = {k: v for source in (recipe, part or {}) for k, v in source.items() if v is not None}
    return upstream.Settings(
        chosen["precision"],
        chosen.get("perChannelConv", True),
        chosen.get("perChannelLinear", False),
        OBSERVERS[chosen.get("observer", "MOVING_AVERAGE")],
    )


def parts(recipe: Recipe) -> list[tuple[list[str], list[str], upstream.Settings]]:
    """Modules, nodes and their settings. In ExecuTorch's list the first match counts."""
    found = []
    for own, run in itertools.groupby(recipe["parts"], lambda p: settings(recipe, p["options"])):
        names = [(part["isModule"], part["name"]) for part in run]
        found.append(([n for m, n in names if m], [n for m, n in names if not m], own))
    return found[::-1]


def quantizer(model: GraphModule, recipe: Recipe, backend: str, soc: str) -> Any:
    refuse_unknown_names(model, recipe)
    limit = recipe["maskLimit"]
    return upstream.quantizer(
        settings(recipe),
        [(recipes.select(model, modules, nodes), own) for modules, nodes, own in parts(recipe)],
        [functools.partial(recipes.limit_masks, limit=limit)] if limit else [],
        recipe["unquantized"],
        backend,
        soc,
    )


def refuse_unknown_names(model: GraphModule, recipe: Recipe) -> None:
    operators = [node for node in model.graph.nodes if node.op == "call_function"]
    wanted = [(part["isModule"], part["name"]) for part in recipe["parts"]]
    for is_module, name in wanted + [(False, name) for name in recipe["unquantized"]]:
        if is_module:
            known = sorted({path for node in operators for path in recipes.paths_of(node) if path})
        else:
            known = [node.name for node in operators]
        if not any(recipes.matches(name, one) if is_module else name == one for one in known):
            near = difflib.get_close_matches(name, known, 5, cutoff=0.2) or known[:5]
            raise Refusal(
                f"The recipe names the {'module' if is_module else 'ATen node'} '{name}', which "
                f"the model does not run. The nearest names are: {', '.join(near) or 'none'}."
            )
