"""The export stage: from a factory or a .pt2 file to a graph, its samples and its outputs."""

import contextlib
import functools
import hashlib
import itertools
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, BinaryIO
from unittest import mock

import torch
from torch.export import ExportedProgram
from torch.utils import _pytree as pytree

from .. import tensor_files, upstream
from ..errors import Refusal, require_known
from ..model import adapting, eager, examples, labels, methods, origins, patches, sources
from ..tensor_files import Stored
from ..upstream import speed_patches
from . import refusals

TRAINING_LAYERS = (torch.nn.modules.batchnorm._BatchNorm, torch.nn.modules.dropout._DropoutNd)

Axes = list[dict[str, Any]]  # DynamicAxis, as JSON

unsaved: dict[Path, ExportedProgram] = {}


def export(
    kind: str, file: str, name: str, dynamic: Axes, folder: str, samples_file: str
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
            reply = {"calibration": store([example], example, samples), "floatTypes": types}
            module = program.module()
            outcome = eager.run(module, example)
            return save({"forward": program}, module, example, outcome, dynamic, folder) | reply
        with sources.own_runtimes():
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
    calls = sources.calls(calibration, "calibration", labelled.without)
    example = next(calls, None)
    if example is None:
        raise Refusal(f"{name}() returned no samples. Export needs at least one.")
    reply: dict[str, Any] = {
        "calibration": store(itertools.chain([example], calls), example, samples),
        "wasTraining": any(m.training and isinstance(m, TRAINING_LAYERS) for m in model.modules()),
    }
    if evaluation is not None:
        others = sources.calls(evaluation, "evaluation", labelled.without)
        reply["evaluation"] = store(others, example, samples)
    with contextlib.suppress(NotImplementedError):  # A module that was exported has no modes.
        model.eval()
    first = first_calls(model, example)
    with adapting.casting_to_float32(model, set(first) if types else set()):
        outcome = eager.run(model, example)
        with adapting.returning_tensors(model, set(first) if outcome.dropped else set()):
            programs = {method: trace(model, method, call) for method, call in first.items()}
            reply |= save(programs, model, example, outcome, dynamic, folder)
    dropped = sorted(outcome.dropped - {"NoneType", adapting.CONTAINER})
    return reply | {"floatTypes": types, "labelled": labelled.found, "dropped": dropped}


def first_calls(model: torch.nn.Module, example: sources.Steps) -> dict[str, sources.Call]:
    """A method is exported once, so all of its steps must look alike."""
    known = [name for name in dir(type(model)) if not hasattr(torch.nn.Module, name)]
    first: dict[str, sources.Call] = {}
    for step, (method, call) in enumerate(example):
        require_known(method, ["forward", *known], f"The model has no method '{method}'.")
        found, wanted = (
            pytree.tree_map(tensor_files.type_of, one)
            for one in (call, first.setdefault(method, call))
        )
        if found != wanted:
            raise Refusal(
                f"Step {step} gives {method} other shapes, types or keywords than its first step "
                "does. A method has fixed inputs: pad them, or write a second method."
            )
    return first


def trace(model: Any, method: str, call: sources.Call, shapes: Any = None) -> ExportedProgram:
    def capture() -> ExportedProgram:
        export = functools.partial(torch.export.export, model, *call, dynamic_shapes=shapes)
        try:
            with upstream.recording_frames(origins.is_model):
                return export(strict=False)
        except Exception as error:
            with contextlib.suppress(Exception):
                return export(strict=True)
            refusals.check_export_error(error)
            raise

    with contextlib.nullcontext() if method == "forward" else as_forward(model, method):
        program = capture()
        if "wrap_with_set_grad_enabled" in subgraph_operators(program):
            with torch.no_grad():  # Now a no_grad block in the model changes nothing, and vanishes.
                program = capture()
    return program


def as_forward(model: Any, method: str) -> contextlib.AbstractContextManager[Any]:
    """Export takes `forward` alone. Inside the method, that name keeps its meaning."""
    forward, own = model.forward, getattr(model, method)

    @functools.wraps(own)
    def call(*args: Any, **kwargs: Any) -> Any:
        with mock.patch.object(model, "forward", forward):
            return own(*args, **kwargs)

    return mock.patch.object(model, "forward", call)


def in_order(value: Any, like: Any) -> Any:
    """Inputs go by position, so every dict gets the order of its keys at export."""
    if isinstance(value, Mapping) and isinstance(like, Mapping):
        if value.keys() != like.keys():
            raise Refusal(
                f"A sample has the keys {list(value)}, but the first has {list(like)}. "
                "Give every sample the same form."
            )
        return [in_order(value[key], like[key]) for key in like]
    if isinstance(value, tuple | list) and isinstance(like, tuple | list):
        return [*map(in_order, value, like), *value[len(like) :]]
    return value


def store(
    samples: Iterable[sources.Steps], like: sources.Steps, file: BinaryIO
) -> list[list[Stored]]:
    stored = []
    for sample in samples:
        if (found := [m for m, _ in sample]) != (wanted := [m for m, _ in like]):
            raise Refusal(
                f"A sample has the steps {found}, but the first has {wanted}. "
                "Give every sample the same steps."
            )
        first = dict(reversed(like))
        leaves = pytree.tree_leaves([in_order(call, first[method]) for method, call in sample])
        stored.append([tensor_files.append(file, leaf) for leaf in leaves])
    return stored


def save(
    programs: dict[str, ExportedProgram],
    model: torch.nn.Module,
    example: sources.Steps,
    outcome: eager.Outcome,
    dynamic: Axes,
    folder: str,
) -> dict[str, Any]:
    subgraphs = {name for program in programs.values() for name in subgraph_operators(program)}
    if control_flow := subgraphs - {"wrap_with_autocast"}:
        raise Refusal(
            f"The graph has a subgraph ({', '.join(sorted(control_flow))}), which QNN cannot run. "
            "Export each branch as a model of its own, and export under torch.no_grad()."
        )
    for program in programs.values():
        refusals.check_graph(program)
    state = outcome.state
    names = [programs[method].graph_signature.user_inputs for method, _ in example]
    steps = [(method, len(own)) for (method, _), own in zip(example, names, strict=True)]
    exported = methods.Methods(folder, steps, state, [])
    if dynamic:
        exported.dynamic = positions(dynamic, list(map(str, names[0])), example)
        programs = {m: trace(model, m, call, shapes_of(call, exported)) for m, call in example}
    graph, weights = hashlib.sha256(exported.write().encode()), hashlib.sha256()
    for method, program in programs.items():
        program = functional(method, program, state) if state else program
        upstream.flatten_signature(program, tuple(pytree.tree_leaves(dict(example[::-1])[method])))
        for node in program.graph.nodes:
            if node.op == "call_function":
                upstream.stamp(node, aten=node.name, **origins.of(node))
        graph.update(digest_of_graph(program))
        weights.update(digest_of_weights(program))
        unsaved[exported.file(method)] = program
    with open(Path(folder, "outputs.bin"), "wb") as outputs:
        tensors = [tensor_files.append(outputs, result) for result in outcome.results]
    return {
        "hashes": {"graph": graph.hexdigest(), "weights": weights.hexdigest()},
        "operators": sorted({op for program in unsaved.values() for op in beyond_aten(program)}),
        "seed": sources.SEED,
        "steps": [{"method": m, "inputs": own} for (m, _), own in zip(steps, names, strict=True)],
        "state": state,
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


def functional(method: str, program: ExportedProgram, state: list[str]) -> ExportedProgram:
    """The quantizer would round a copy of a buffer, and what works in place would change that."""
    upstream.prepare()
    program = program.run_decompositions({})
    signature = program.graph_signature
    inputs = program.graph.find_nodes(op="placeholder")
    read = {signature.inputs_to_buffers.get(node.name) for node in inputs if is_read(node)}
    if replaced := sorted(set(upstream.mutated_buffers(program)) - read):
        raise Refusal(
            f"{method} replaces {replaced[0]} without reading it, which ExecuTorch cannot lower. "
            "Compute the new value from the old one, as in state.mul_(0).add_(new)."
        )
    if only_read := sorted(read & set(state) - set(upstream.mutated_buffers(program))):
        raise Refusal(
            f"{method} reads {only_read[0]}, which only another method writes, and lowering would "
            f"take it for a constant. Pass it as an input, or let {method} write it too."
        )
    return program


def is_read(node: torch.fx.Node) -> bool:
    """Whether an operator takes its values, and not its shape alone."""
    return any(
        not re.fullmatch(r"aten\.(copy|zero|fill|\w+_like)\.\w+", str(user.target))
        or node in user.args[1:]
        for user in node.users
    )


def beyond_aten(program: ExportedProgram) -> set[str]:
    """The operators that the model's code, or a package that it imports, may have defined."""
    graphs = (m.graph for m in program.graph_module.modules() if hasattr(m, "graph"))
    names = (upstream.operator_name(node) for graph in graphs for node in graph.nodes)
    return {name for name in names if name.partition(".")[0] not in ("", "aten", "python")}


def subgraph_operators(program: ExportedProgram) -> set[str]:
    targets = (node.target for node in program.graph.nodes)
    return {t.name() for t in targets if isinstance(t, torch._ops.HigherOrderOperator)}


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
