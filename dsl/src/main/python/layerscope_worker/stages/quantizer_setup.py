"""ExecuTorch's quantizer as a recipe asks for it."""

import contextlib
import dataclasses
import itertools
from typing import Any

from torch.fx import GraphModule, Node

from .. import graphs, requests, transforms, upstream
from ..errors import Refusal, require_known
from ..model import sources
from ..requests import Recipe
from ..upstream import qnn_quantizer


@dataclasses.dataclass
class Part:
    """Modules and nodes whose quantizer has arguments of its own."""

    modules: list[str]
    nodes: list[str]
    arguments: dict[str, Any]
    block_size: int | None


@dataclasses.dataclass
class Setup:
    """A recipe in the terms of one graph. The quantizer and the script are both made from it."""

    parts: list[Part]  # The first match counts.
    blocks: dict[str, tuple[int, ...]]
    unquantized: list[str]


def whole_arguments(options: requests.Quantizer) -> dict[str, Any]:
    target = {"backend": upstream.backend_type(options["backend"]), "soc_model": options["soc"]}
    return qnn_quantizer.arguments(options["recipe"]) | target


def operators(model: GraphModule) -> list[Node]:
    return [node for node in model.graph.nodes if node.op == "call_function"]


def op_of(node: Node) -> str:
    return upstream.operator_name(node).split(".")[1]


def types_of(model: GraphModule) -> dict[str, str]:
    """The qualified class of each module, by its path."""
    stacks = (node.meta.get("nn_module_stack") or {} for node in operators(model))
    return {path: str(kind) for stack in stacks for path, kind in stack.values() if path}


def set_up(model: GraphModule, recipe: Recipe) -> Setup:
    def settings(part: Recipe) -> tuple[dict[str, Any], int | None]:
        return qnn_quantizer.arguments(recipe, part), part.get("blockSize")

    types = types_of(model)
    parts: list[Part] = []
    for own, run in itertools.groupby(recipe.get("parts", []), lambda p: settings(p["options"])):
        parts.insert(0, part := Part([], [], *own))
        for one in run:
            if one["isType"]:
                part.modules += [p for p in types if f".{types[p]}".endswith(f".{one['name']}")]
            else:
                (part.modules if one["isModule"] else part.nodes).append(one["name"])
    named = recipe.get("unquantized", [])
    discarded = [
        node.name
        for node in operators(model)
        if op_of(node) in recipe.get("unquantizedOps", []) or graphs.is_in(node, [], named)
    ]
    setup = Setup(parts, {}, sorted({*named, *discarded}))
    add_blocks(model, setup, Part([], [], *settings(recipe)))
    return setup


def add_blocks(model: GraphModule, setup: Setup, whole: Part) -> None:
    """ExecuTorch keeps one shape of block in a config, so each shape gets a part of its own."""
    groups: dict[tuple[Any, ...], Part] = {}
    for node in operators(model):
        if op_of(node) not in ("linear", "conv2d"):
            continue
        own = next((p for p in setup.parts if graphs.is_in(node, p.modules, p.nodes)), whole)
        weights = node.all_input_nodes[1].meta["val"]
        if own.block_size and weights.shape[1] % own.block_size == 0:
            shape = setup.blocks[node.name] = (1, own.block_size, 1, 1)[: weights.dim()]
            key = (*own.arguments.values(), shape)
            groups.setdefault(key, Part([], [], own.arguments, None)).nodes.append(node.name)
    setup.parts[:0] = groups.values()


def quantizer(model: GraphModule, options: requests.Quantizer, held: contextlib.ExitStack) -> Any:
    """`held` keeps the files of users' functions imported."""
    recipe = options["recipe"]
    setup = set_up(model, recipe)
    users = [held.enter_context(sources.users_function(f)) for f in recipe.get("annotations", [])]
    if options["backend"] == "lpai":
        users.insert(0, qnn_quantizer.annotate_sorted_values)
    made = qnn_quantizer.quantizer(
        whole_arguments(options),
        [(graphs.select(model, part.modules, part.nodes), part.arguments) for part in setup.parts],
        [*users, lambda annotated: transforms.apply(recipe, transforms.Phase.ANNOTATED, annotated)],
    )
    made.set_block_size_map(setup.blocks)
    made.add_discard_nodes(setup.unquantized)
    if "quantizer" in recipe:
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

    parts = recipe.get("parts", [])
    for part in parts:
        if part["isType"]:
            short = [kind.rpartition(".")[2] for kind in types.values()]
            require("type", part["name"], [*short, *types.values()])
        elif not part["isModule"]:
            require("ATen node", part["name"], (node.name for node in nodes))
        elif not any(graphs.matches(part["name"], path) for path in types):
            require("module", part["name"], sorted(types))
    for name in recipe.get("unquantized", []):
        require("ATen node", name, (node.name for node in nodes))
    for op in recipe.get("unquantizedOps", []):
        require("ATen operator", op, map(op_of, nodes))
    # Parts that take the blocks away again, as a repair's do, are no mistake in the size.
    blocked = recipe | {"parts": [part for part in parts if "blockSize" in part["options"]]}
    wanted = "blockSize" in recipe or blocked["parts"]
    if wanted and not any(set_up(model, blocked).blocks for model in models):
        raise Refusal(
            "No weights get blocks: it takes a linear or a 2-D convolution whose input channels "
            "are a multiple of the block size. Choose another size."
        )
