"""The export stage: from a factory or a .pt2 file to a graph, its samples and its outputs."""

import contextlib
import functools
import hashlib
import itertools
import re
from pathlib import Path
from typing import Any, BinaryIO

import torch
from torch.export import ExportedProgram
from torch.utils import _pytree as pytree

from .. import requests, tensor_files, upstream
from ..errors import Refusal, require_known
from ..model import (
    adapting,
    eager,
    examples,
    feedback,
    forms,
    label_files,
    labels,
    language,
    methods,
    origins,
    patches,
    sources,
)
from ..tensor_files import Stored
from ..upstream import speed_patches
from . import buffer_state, refusals, sample_files, tracing

TRAINING_LAYERS = (torch.nn.modules.batchnorm._BatchNorm, torch.nn.modules.dropout._DropoutNd)

# Of a stock language model, whose later steps are all alike.
CHECKED_STEPS = 3

Axes = list[dict[str, Any]]  # DynamicAxis, as JSON

unsaved: dict[Path, ExportedProgram] = {}


def export(
    kind: str,
    file: str,
    name: str,
    dynamic: Axes,
    folder: str,
    samples_file: str,
    options: requests.Language | None = None,
) -> dict[str, Any]:
    """Writes the outputs for the first sample into `folder`. `finish` adds the methods."""
    with open(samples_file, "wb") as samples:
        if kind == "pt2":
            upstream.prepare()
            sources.seed()
            program = read_archive(file)
            assert program.example_inputs is not None
            example = [("forward", sources.plain(program.example_inputs, "example input"))]
            program, types = adapting.archive_to_float32(program, example[0][1])
            stored = sample_files.store([example], example, samples)
            quantized = any(map(upstream.is_dequantize, program.graph.nodes))
            reply = {"calibration": stored, "floatTypes": types, "quantized": quantized}
            module = program.module()
            outcome = eager.run(module, example)
            return save({"forward": program}, module, example, outcome, [], dynamic, folder) | reply
        with sources.own_runtimes():
            if options:
                return from_language_model(language.load(file or name, options), folder, samples)
            with patches.noticing() as patched:
                made = call_factory(kind, file, name)
            return from_factory(*made, name, dynamic, folder, samples) | {"patched": patched}


def finish() -> None:
    """Writes the methods of the export. Java calls this unless the cache has them."""
    while unsaved:
        file, program = unsaved.popitem()
        torch.export.save(program, file)


def run_factory(kind: str, file: str, name: str) -> None:
    """Gives this process the model's own operators and patches."""
    with sources.own_runtimes():
        call_factory(kind, file, name)


def call_factory(kind: str, file: str, name: str) -> tuple[torch.nn.Module, Any, Any]:
    sources.seed()
    made = sources.call_factory(examples if kind == "example" else sources.imported(file), name)
    speed_patches.look_up_operators.cache_clear()
    return made


def read_archive(file: str) -> ExportedProgram:
    try:
        with open(file, "rb") as archive:
            program = torch.export.load(archive)
    except Exception as error:
        raise Refusal(
            f"{file} is not a program that PyTorch {torch.__version__} can load ({error}). "
            "Write it with torch.export.save."
        ) from error
    if program.example_inputs is None:
        raise Refusal(f"{file} holds no example inputs. Save it with those it was exported with.")
    if any(trains(node) for node in program.graph.nodes):
        raise Refusal(f"{file} was exported in training mode. Call eval() before torch.export.")
    return program


def trains(node: torch.fx.Node) -> bool:
    """Whether a node is a batch norm or a dropout in training mode."""
    if not re.search("batch_norm|dropout", upstream.operator_name(node)):
        return False
    names = (argument.name for argument in node.target._schema.arguments)  # type: ignore[union-attr]
    arguments = dict(zip(names, node.args, strict=False))
    return bool(arguments.get("training") or (arguments.get("train") and arguments.get("p")))


def from_factory(
    model: torch.nn.Module,
    calibration: Any,
    evaluation: Any,
    name: str,
    dynamic: Axes,
    folder: str,
    samples: BinaryIO,
) -> dict[str, Any]:
    types, labelled = adapting.to_float32(model), labels.Labels(model)
    stored_labels: dict[str, list[Stored | None]] = {"calibration": [], "evaluation": []}

    def unlabelled(what: str, sample: Any) -> Any:
        inputs, label = labelled.split(sample)
        stored_labels[what].append(label_files.append(samples, label))
        return inputs

    calls = sources.calls(calibration, "calibration", functools.partial(unlabelled, "calibration"))
    example = next(calls, None)
    if example is None:
        raise Refusal(f"{name}() returned no samples. Export needs at least one.")
    reply: dict[str, Any] = {
        "calibration": sample_files.store(itertools.chain([example], calls), example, samples),
        "labels": stored_labels,
        "wasTraining": any(m.training and isinstance(m, TRAINING_LAYERS) for m in model.modules()),
    }
    if evaluation is not None:
        others = sources.calls(
            evaluation, "evaluation", functools.partial(unlabelled, "evaluation")
        )
        reply["evaluation"] = sample_files.store(others, example, samples)
    with contextlib.suppress(NotImplementedError):  # A module that was exported has no modes.
        model.eval()
    example = forms.with_a_method_for_each(model, example)
    called = {method for method, _ in example}
    with adapting.casting_to_float32(model, called if types else set()):
        outcome = eager.run(model, example)
        stored = [*reply["calibration"], *reply.get("evaluation", [])]
        feeds = find_feeds(model, example, outcome, stored, Path(samples.name).parent)
        with adapting.returning_tensors(model, called if outcome.dropped else set()):
            programs = {
                method: tracing.trace(model, method, call)
                for method, call in forms.first_calls(example).items()
            }
            reply |= save(programs, model, example, outcome, feeds, dynamic, folder)
    dropped = sorted(outcome.dropped - {"NoneType", adapting.CONTAINER})
    return reply | {"floatTypes": types, "labelled": labelled.found, "dropped": dropped}


def find_feeds(
    model: torch.nn.Module,
    example: sources.Steps,
    outcome: eager.Outcome,
    samples: list[list[Stored]],
    folder: Path,
) -> list[list[feedback.Feed]]:
    """The state that the samples pass from step to step. Most show none at their first."""

    def recorded(stored: list[Stored], known: eager.Outcome | None = None) -> feedback.Recording:
        steps = sample_files.load(stored, example, folder)
        results = (known or eager.once(model, steps)).results
        return list(zip((pytree.tree_leaves(call) for _, call in steps), results, strict=True))

    if len(example) == 1 or not any(feedback.find([recorded(samples[0], outcome)])):
        return []
    forms = [[(one["dtype"], one["shape"]) for one in stored] for stored in samples]
    alike = (stored for stored, form in zip(samples, forms, strict=True) if form == forms[0])
    return feedback.find(map(recorded, alike))


def from_language_model(loaded: language.Loaded, folder: str, samples: BinaryIO) -> dict[str, Any]:
    calibration, evaluation = (
        list(sources.calls(own, "text", lambda sample: sample))
        for own in (loaded.calibration, loaded.evaluation)
    )
    first = calibration[0]
    reply: dict[str, Any] = {
        "calibration": sample_files.store(calibration, first, samples),
        "evaluation": sample_files.store(evaluation, first, samples),
        "tokenizer": hashlib.sha256(loaded.tokenizer.encode()).hexdigest(),
    }
    outcome = eager.once(loaded.model, first, loaded.feeds)
    language.require_same(loaded, outcome.results)
    del outcome.results[CHECKED_STEPS:]
    Path(folder, language.TOKENIZER).write_text(loaded.tokenizer, encoding="utf-8")
    leaves, spec = pytree.tree_flatten(first[1][1])
    decode = ("decode", spec.unflatten(feedback.whole_shapes(leaves, loaded.feeds[1])))
    example = [first[0], *[decode] * (len(first) - 1)]
    programs = {method: tracing.trace(loaded.model, method, call) for method, call in example[:2]}
    return reply | save(programs, loaded.model, example, outcome, loaded.feeds, [], folder, True)


def save(
    programs: dict[str, ExportedProgram],
    model: torch.nn.Module,
    example: sources.Steps,
    outcome: eager.Outcome,
    feeds: list[list[feedback.Feed]],
    dynamic: Axes,
    folder: str,
    stock: bool = False,
) -> dict[str, Any]:
    subgraphs = {
        name for program in programs.values() for name in tracing.subgraph_operators(program)
    }
    if control_flow := subgraphs - {"wrap_with_autocast"}:
        raise Refusal(
            f"The graph has a subgraph ({', '.join(sorted(control_flow))}), which QNN cannot run. "
            "Export each branch as a model of its own, and export under torch.no_grad()."
        )
    for program in programs.values():
        refusals.check_graph(program)
    names = [programs[method].graph_signature.user_inputs for method, _ in example]
    steps = [(method, len(own)) for (method, _), own in zip(example, names, strict=True)]
    exported = methods.Methods(
        folder, steps, [], [], feeds or [[] for _ in steps], stock, len(outcome.results)
    )
    if dynamic:
        exported.dynamic = positions(dynamic, list(map(str, names[0])), example)
        programs = {
            m: tracing.trace(model, m, call, shapes_of(call, exported)) for m, call in example
        }
    programs, exported.state = buffer_state.functional(programs, outcome.state)
    graph, weights = hashlib.sha256(exported.write().encode()), hashlib.sha256()
    for method, program in programs.items():
        upstream.slice_before_scalars(program)
        upstream.flatten_signature(program, tuple(pytree.tree_leaves(dict(example[::-1])[method])))
        for node in program.graph.nodes:
            if node.op == "call_function":
                upstream.stamp(node, aten=node.name, **origins.of(node))
        graph.update(digest_of_graph(program))
        weights.update(digest_of_weights(program))
        unsaved[exported.file(method)] = program
    with open(Path(folder, "outputs.bin"), "wb") as outputs:
        tensors = [tensor_files.append(outputs, one) for own in outcome.results for one in own]
    return {
        "hashes": {"graph": graph.hexdigest(), "weights": weights.hexdigest()},
        "operators": sorted({op for program in unsaved.values() for op in beyond_aten(program)}),
        "seed": sources.SEED,
        "steps": [{"method": m, "inputs": own} for (m, _), own in zip(steps, names, strict=True)],
        "state": exported.state,
        "feeds": exported.feeds,
        "dynamic": exported.dynamic,
        "outputs": tensors,
    }


def positions(dynamic: Axes, names: list[str], example: sources.Steps) -> list[tuple[int, int]]:
    if len(example) > 1:
        raise Refusal("A model with several steps cannot have dynamic axes. Pad its inputs.")
    tensors, found = pytree.tree_leaves(example[0][1]), set()
    for one in dynamic:
        require_known(one["input"], names, f"The model has no input '{one['input']}'.")
        shape = list(tensors[names.index(one["input"])].shape)
        if not -len(shape) <= one["axis"] < len(shape) or shape[one["axis"]] < 2:
            raise Refusal(
                f"Axis {one['axis']} of '{one['input']}' cannot be dynamic: the first sample, "
                f"which sets its greatest length, has the shape {shape}. "
                "Name an axis longer than 1."
            )
        found.add((names.index(one["input"]), one["axis"] % len(shape)))
    return sorted(found)


def shapes_of(call: sources.Call, exported: methods.Methods) -> Any:
    tensors, shapes = pytree.tree_leaves(call), torch.export.ShapesCollection()
    each = methods.dynamic_shapes([tensor.shape for tensor in tensors], exported.dynamic)
    for tensor, axes in zip(tensors, each, strict=True):
        shapes[tensor] = axes
    return shapes


def beyond_aten(program: ExportedProgram) -> set[str]:
    """The operators that the model's code, or a package that it imports, may have defined."""
    graphs = (m.graph for m in program.graph_module.modules() if hasattr(m, "graph"))
    names = (upstream.operator_name(node) for graph in graphs for node in graph.nodes)
    return {name for name in names if name.partition(".")[0] not in ("", "aten", "python")}


def digest_of_graph(program: ExportedProgram) -> bytes:
    """With the weights, all that later stages read. The saved file differs from save to save."""
    digest = hashlib.sha256(str(program.graph_signature).encode())
    for module in program.graph_module.modules():
        digest.update(getattr(module, "code", "").encode())
    for node in program.graph.nodes:
        keys = ("custom", "nn_module_stack", "source_fn_stack", "torch_fn")
        digest.update(repr([node.meta.get(key) for key in keys]).encode())
    return digest.digest()


def digest_of_weights(program: ExportedProgram) -> bytes:
    digest = hashlib.sha256()
    for name, value in sorted((program.state_dict | program.constants).items()):
        if isinstance(value, torch.Tensor):
            digest.update(repr((name, tensor_files.type_of(value), value.stride())).encode())
            digest.update(tensor_files.bytes_of(value))
    return digest.digest()
