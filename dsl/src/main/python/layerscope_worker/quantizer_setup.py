"""ExecuTorch's quantizer as a recipe asks for it."""

import contextlib
import dataclasses
import functools
import itertools
from typing import Any

from torch.fx import GraphModule, Node

from . import recipes, rewriting, sources, upstream, upstream_quantizer
from .errors import Refusal, require_known
from .upstream_quantizer import Settings

# RecipeOptions, as JSON.
Recipe = dict[str, Any]

OBSERVERS = {
    "MOVING_AVERAGE": "MovingAverageMinMaxObserver",
    "MIN_MAX": "MinMaxObserver",
    "HISTOGRAM": "HistogramObserver",
}


@dataclasses.dataclass
class Setup:
    """A recipe in the terms of one graph."""

    whole: Settings
    parts: list[tuple[list[str], list[str], Settings]]  # modules and nodes; the first match counts
    blocks: dict[str, tuple[int, ...]]
    unquantized: list[str]


def settings(recipe: Recipe, part: Recipe | None = None) -> Settings:
    """Those of a part, with the gaps filled from the whole recipe and then by the defaults."""
    chosen = {k: v for source in (recipe, part or {}) for k, v in source.items() if v is not None}
    return Settings(
        chosen["precision"],
        chosen.get("perChannelConv", True),
        chosen.get("perChannelLinear", False),
        chosen.get("perChannelEmbedding", False),
        OBSERVERS[chosen.get("observer", "MOVING_AVERAGE")],
        chosen.get("symmetric", False),
        (part or recipe)["blockSize"],
    )


def operators(model: GraphModule) -> list[Node]:
    return [node for node in model.graph.nodes if node.op == "call_function"]


def op_of(node: Node) -> str:
    return upstream.operator_name(node).split(".")[1]


def types_of(model: GraphModule) -> dict[str, str]:
    """The qualified class of each module, by its path."""
    stacks = (node.meta.get("nn_module_stack") or {} for node in operators(model))
    return {path: str(kind) for stack in stacks for path, kind in stack.values() if path}


def rewrite(models: list[GraphModule], recipe: Recipe) -> None:
    """Makes the recipe's changes to the graph, which come before all else."""
    present = [op_of(node) for model in models for node in operators(model)]
    for op in recipe["rewrittenOps"]:
        require_known(op, rewriting.exact_forms(), f"There is no exact rewrite of '{op}'.")
        require_known(op, present, f"Cannot rewrite '{op}', which the model does not run.")
    for model in models:
        if recipe["rewrittenOps"]:
            rewriting.rewrite_ops(model, recipe["rewrittenOps"])
        if recipe["foldConstants"]:
            rewriting.fold_constants(model)
        if recipe.get("fitBiases"):
            rewriting.separate_biases(model)


def set_up(model: GraphModule, recipe: Recipe) -> Setup:
    types = types_of(model)
    parts: list[tuple[list[str], list[str], Settings]] = []
    for own, run in itertools.groupby(recipe["parts"], lambda p: settings(recipe, p["options"])):
        modules: list[str] = []
        nodes: list[str] = []
        for part in run:
            if part["isType"]:
                modules += [p for p in types if f".{types[p]}".endswith(f".{part['name']}")]
            else:
                (modules if part["isModule"] else nodes).append(part["name"])
        parts.insert(0, (modules, nodes, own))
    discarded = [
        node.name
        for node in operators(model)
        if op_of(node) in recipe["unquantizedOps"] or recipes.is_in(node, [], recipe["unquantized"])
    ]
    setup = Setup(settings(recipe), parts, {}, sorted({*recipe["unquantized"], *discarded}))
    add_blocks(model, setup)
    return setup


def add_blocks(model: GraphModule, setup: Setup) -> None:
    """ExecuTorch keeps one shape of block in a config, so each shape gets a part of its own."""
    groups: dict[tuple[Settings, tuple[int, ...]], list[str]] = {}
    for node in operators(model):
        if op_of(node) not in ("linear", "conv2d"):
            continue
        own = next(
            (own for modules, nodes, own in setup.parts if recipes.is_in(node, modules, nodes)),
            setup.whole,
        )
        weights = node.all_input_nodes[1].meta["val"]
        if own.block_size and weights.shape[1] % own.block_size == 0:
            shape = setup.blocks[node.name] = (1, own.block_size, 1, 1)[: weights.dim()]
            groups.setdefault((own, shape), []).append(node.name)
    setup.parts[:0] = [([], nodes, own) for (own, _), nodes in groups.items()]


def quantizer(
    model: GraphModule, recipe: Recipe, backend: str, soc: str, held: contextlib.ExitStack
) -> Any:
    """`held` keeps the files of users' functions imported."""
    setup, limit = set_up(model, recipe), recipe["maskLimit"]
    annotations = [held.enter_context(sources.users_function(f)) for f in recipe["annotations"]]
    made = upstream_quantizer.quantizer(
        setup.whole,
        [(recipes.select(model, modules, nodes), own) for modules, nodes, own in setup.parts],
        annotations + ([functools.partial(recipes.limit_masks, limit=limit)] if limit else []),
        recipe["training"] is not None,
        backend,
        soc,
    )
    made.set_block_size_map(setup.blocks)
    made.add_discard_nodes(setup.unquantized)
    if recipe["quantizer"]:
        made = held.enter_context(sources.users_function(recipe["quantizer"]))(made)
        if not hasattr(made, "annotate"):
            raise Refusal(f"Your function returned {type(made).__name__}. Return a Quantizer.")
    return made


def refuse_misfits(models: list[GraphModule], recipe: Recipe) -> None:
    """What a recipe names must be in one of the methods."""
    nodes = [node for model in models for node in operators(model)]
    types = {path: kind for model in models for path, kind in types_of(model).items()}

    def require(what: str, name: str, known: Any) -> None:
        failure = f"The recipe names the {what} '{name}', which the model does not run."
        require_known(name, known, failure)

    for part in recipe["parts"]:
        if part["isType"]:
            short = [kind.rpartition(".")[2] for kind in types.values()]
            require("type", part["name"], [*short, *types.values()])
        elif not part["isModule"]:
            require("ATen node", part["name"], (node.name for node in nodes))
        elif not any(recipes.matches(part["name"], path) for path in types):
            require("module", part["name"], sorted(types))
    for name in recipe["unquantized"]:
        require("ATen node", name, (node.name for node in nodes))
    for op in recipe["unquantizedOps"]:
        require("ATen operator", op, map(op_of, nodes))
    sizes = {one["blockSize"] for one in (recipe, *(p["options"] for p in recipe["parts"]))}
    # Parts that take the blocks away again, as a repair's do, are no mistake in the size.
    blocked = recipe | {"parts": [p for p in recipe["parts"] if p["options"]["blockSize"]]}
    if sizes != {None} and not any(set_up(model, blocked).blocks for model in models):
        raise Refusal(
            "No weights get blocks: it takes a linear or a 2-D convolution whose input channels "
            "are a multiple of the block size. Choose another size."
        )
