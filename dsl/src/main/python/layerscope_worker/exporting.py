"""The export stage: from a factory or a .pt2 file to a graph, its samples and its outputs."""

import contextlib
import hashlib
import itertools
import linecache
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, BinaryIO

import torch
from torch.export import ExportedProgram
from torch.utils import _pytree as pytree

from . import examples, sources, tensor_files, upstream
from .errors import Refusal
from .tensor_files import Stored

PROGRAM_FILE = "model.pt2"
TRAINING_LAYERS = (torch.nn.modules.batchnorm._BatchNorm, torch.nn.modules.dropout._DropoutNd)


def export(kind: str, file: str, name: str, folder: str, samples_file: str) -> dict[str, Any]:
    """Writes the program and its outputs for the first sample into `folder`."""
    upstream.prepare()
    sources.reset()
    linecache.clearcache()
    with open(samples_file, "wb") as samples, open(Path(folder, "outputs.bin"), "wb") as outputs:
        if kind == "pt2":
            program = read_archive(file)
            assert program.example_inputs is not None
            example = sources.plain(program.example_inputs, "example input")
            sample_sets = {"calibration": store([example], example, samples)}
            return save(program, program.module(), example, folder, outputs) | sample_sets
        if kind == "example":
            return from_factory(examples, name, folder, samples, outputs)
        working_folder = os.getcwd()
        try:
            with sources.users_file(file) as module:
                return from_factory(module, name, folder, samples, outputs)
        finally:
            os.chdir(working_folder)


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
    module: Any, name: str, folder: str, samples: BinaryIO, outputs: BinaryIO
) -> dict[str, Any]:
    model, calibration, evaluation = sources.call_factory(module, name)
    calls = sources.calls(calibration, "calibration")
    example = next(calls, None)
    if example is None:
        raise Refusal(f"{name}() returned no samples. Export needs at least one.")
    reply: dict[str, Any] = {
        "calibration": store(itertools.chain([example], calls), example, samples),
        "wasTraining": any(m.training and isinstance(m, TRAINING_LAYERS) for m in model.modules()),
    }
    if evaluation is not None:
        reply["evaluation"] = store(sources.calls(evaluation, "evaluation"), example, samples)
    with contextlib.suppress(NotImplementedError):  # A module that was exported has no modes.
        model.eval()
    program = torch.export.export(model, *example, strict=False)
    if "wrap_with_set_grad_enabled" in subgraph_operators(program):
        with torch.no_grad():  # Now a no_grad block in the model changes nothing, and vanishes.
            program = torch.export.export(model, *example, strict=False)
    return save(program, model, example, folder, outputs) | reply


def store(calls: Iterable[sources.Call], like: sources.Call, file: BinaryIO) -> list[list[Stored]]:
    stored = []
    for args, kwargs in calls:
        if kwargs.keys() != like[1].keys():
            raise Refusal(
                f"A sample has the keys {list(kwargs)}, but the first has {list(like[1])}. "
                "Give every sample the same form."
            )
        leaves = pytree.tree_leaves((args, [kwargs[key] for key in like[1]]))
        stored.append([tensor_files.append(file, leaf) for leaf in leaves])
    return stored


def save(
    program: ExportedProgram, eager: Any, example: sources.Call, folder: str, outputs: BinaryIO
) -> dict[str, Any]:
    if control_flow := subgraph_operators(program) - {"wrap_with_autocast"}:
        raise Refusal(
            f"The graph has a subgraph ({', '.join(sorted(control_flow))}), which QNN cannot run. "
            "Export each branch as a model of its own, and export under torch.no_grad()."
        )
    upstream.flatten_signature(program, tuple(pytree.tree_leaves(example)))
    for node in program.graph.nodes:
        if node.op == "call_function":
            upstream.stamp(node, aten=node.name, **origin(node))
    digest = digest_of(program)
    torch.export.save(program, Path(folder, PROGRAM_FILE))
    args, kwargs = pytree.tree_map(torch.clone, example)
    with torch.no_grad():
        results = pytree.tree_leaves(eager(*args, **kwargs))
    before, after = pytree.tree_leaves(example), pytree.tree_leaves((args, kwargs))
    if list(map(tensor_files.bytes_of, before)) != list(map(tensor_files.bytes_of, after)):
        raise Refusal("The model changes an input in place. Let it work on a clone.")
    tensors = [tensor_files.append(outputs, r) for r in results if isinstance(r, torch.Tensor)]
    if not tensors:
        raise Refusal("The model returns no tensor, so there is nothing to compare.")
    return {"digest": digest, "inputs": program.graph_signature.user_inputs, "outputs": tensors}


def subgraph_operators(program: ExportedProgram) -> set[str]:
    targets = (node.target for node in program.graph.nodes)
    return {t.name() for t in targets if isinstance(t, torch._ops.HigherOrderOperator)}


def origin(node: torch.fx.Node) -> dict[str, str]:
    """The module that a node belongs to, and its innermost line of source outside PyTorch."""
    modules = list((node.meta.get("nn_module_stack") or {}).values())
    frames = re.findall(r'File "(.*)", line (\d+).*(?:\n {4}(.*))?', node.stack_trace or "")
    outside = [frame for frame in frames if not frame[0].startswith(torch.__path__[0] + os.sep)]
    found = {"module": modules[-1][0] if modules else ""}
    for file, line, code in (outside or frames)[-1:]:
        found |= {"source": f"{Path(file).name}:{line}", "code": code.strip()}
    return found


def digest_of(program: ExportedProgram) -> str:
    """A hash of all that later stages read. The saved file's bytes differ from save to save."""
    digest = hashlib.sha256(str(program.graph_signature).encode())
    for module in program.graph_module.modules():
        digest.update(getattr(module, "code", "").encode())
    for node in program.graph.nodes:
        keys = ("custom", "nn_module_stack", "source_fn_stack", "torch_fn")
        digest.update(repr([node.meta.get(key) for key in keys]).encode())
    for name, value in sorted((program.state_dict | program.constants).items()):
        if isinstance(value, torch.Tensor):
            digest.update(repr((name, tensor_files.type_of(value), value.stride())).encode())
            digest.update(tensor_files.bytes_of(value))
    return digest.hexdigest()


def load_module(folder: str) -> torch.fx.GraphModule:
    """A private copy of an exported model. The quantizer changes the buffers that it is given."""
    return torch.export.load(Path(folder, PROGRAM_FILE)).module(check_guards=False)
