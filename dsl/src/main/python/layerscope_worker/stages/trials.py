"""A trial of a recipe: it is quantized and run on other samples, and neither kept nor lowered."""

import gc
import hashlib
from pathlib import Path
from typing import Any

import torch
from torch.fx import GraphModule, Node

from .. import graphs, observed, requests, tensor_files, transforms, upstream
from ..model import twin_ranges
from ..model.methods import Methods
from ..model.stepping import Calls
from ..tensor_files import Stored
from ..transforms import Phase, fold_constants, tune_weights
from ..upstream import qnn_quantizer
from . import failures, noise, quantizing, tapping, training


def trial(**arguments: Any) -> dict[str, Any]:
    with failures.noting(arguments["folder"]):
        reply = write_trial(**arguments)
    gc.collect()  # Graphs are cycles, and these hold several copies of the weights.
    return reply


def write_trial(
    exported: str,
    options: requests.Quantizer | None,
    samples: list[list[Stored]],
    held_out: list[list[Stored]],
    taps: list[str],
    folds_relu: bool,
    ranking: str,
    tuned: str,
    folder: str,
) -> dict[str, Any]:
    """Each held-out sample's outputs, and again with `taps`. Without options, of the float model.

    Trials on the same samples share the folder `tuned`, so that no layer is tuned twice.
    """
    upstream.prepare()
    methods, sources = Methods.read(exported), []
    if options is None:
        modules = methods.load()
    else:
        modules = fitted(methods, options, samples, Path(tuned))
        for method, model in modules.items():
            if folds_relu:
                fold_relus(model)
            if ranking != "NONE" and "training" not in options["recipe"]:
                calls = methods.calls(method, model, held_out)
                sources += noise.sources(model, calls, ranking == "ALL")
            modules[method] = qnn_quantizer.convert(model)
            fold_constants.store_constants(modules[method])
    with open(Path(folder, "outputs.bin"), "wb") as file:

        def results() -> list[list[Stored]]:
            each = (methods.run(modules, sample) for sample in held_out)
            return [[tensor_files.append(file, one) for one in outputs] for outputs in each]

        outputs = results()
        added = sum(tapping.tap(module, taps) for module in modules.values()) if taps else 0
        return {"outputs": outputs, "judged": results() if added else outputs, "sources": sources}


def fitted(
    methods: Methods, options: requests.Quantizer, samples: list[list[Stored]], tuned: Path
) -> dict[str, GraphModule]:
    """The methods as the quantize stage has them just before it converts them."""
    recipe, prepared = options["recipe"], quantizing.calibrate(methods, options, samples)
    if "training" in recipe:
        training.run(methods, prepared, samples, recipe)
    earlier: list[GraphModule] = []
    for method, model in prepared.items():
        calls = methods.calls(method, model, samples)
        for function, arguments in transforms.calls(recipe, Phase.CALIBRATED, calls, earlier):
            if function is tune_weights.tune_weights:
                for other in earlier:
                    tune_weights.take_tuned(model, other)
                tune_new_layers(model, calls, tuned)
            else:
                function(model, *arguments)
        earlier.append(model)
    if methods.stock:
        twin_ranges.share_ranges(*earlier)
    return prepared


def tune_new_layers(prepared: GraphModule, calls: Calls, folder: Path) -> None:
    """Takes from `folder` the weights that an earlier trial has tuned for the same scales."""
    files = {node: folder / digest(calls.method, node) for node in tune_weights.tunable(prepared)}
    for node, file in files.items():
        if file.exists():
            value, low, high = torch.load(file, mmap=True)
            observed.replace_constant(node, "tuned", value)
            observed.observer_of(node).min_val, observed.observer_of(node).max_val = low, high
    tune_weights.tune_weights(prepared, calls)
    for node, file in files.items():
        if not file.exists() and observed.is_tuned(node):
            observer = observed.observer_of(node)
            torch.save((observed.value_of(node), observer.min_val, observer.max_val), file)


def digest(method: str, weights: Node) -> str:
    observer = observed.observer_of(weights)
    reader = upstream.stamps(next(iter(weights.users))).get("aten")
    found = hashlib.sha256(f"{method} {reader} {observer.quant_max}".encode())
    for tensor in (observed.value_of(weights), observer.min_val, observer.max_val):
        found.update(tensor.contiguous().numpy())
    return found.hexdigest()


def fold_relus(prepared: GraphModule) -> None:
    """HTP does not round a layer's result if a ReLU alone reads it."""
    for node in prepared.graph.find_nodes(op="call_module"):
        source, readers = node.all_input_nodes[0], [graphs.operator_of(one) for one in node.users]
        if readers == ["relu"] and source.op == "call_function":
            node.replace_all_uses_with(source)
            prepared.graph.erase_node(node)
    prepared.recompile()
