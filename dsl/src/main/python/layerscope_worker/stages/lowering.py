"""The lower stage: ExecuTorch's own lowering, watched so that Java can align its tensors."""

import contextlib
import ctypes
import functools
import gc
import json
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO
from unittest import mock

import torch
from torch.export import ExportedProgram
from torch.fx import Node

from .. import graphs, requests, tensor_files, transforms, upstream
from ..errors import Refusal, require_known
from ..model import sources
from ..model.methods import Methods
from ..tensor_files import Stored
from ..upstream import qnn_lowering, qnn_options
from . import describing, failures, quantizing, tapping

SMALL_BYTES = 1_000_000


class Notes:
    """What is seen of each method. It becomes graph.json, and its tensors go to `constants`."""

    def __init__(self, models: dict[str, quantizing.Converted], constants: BinaryIO) -> None:
        self.models, self.constants = models, constants
        self.store = functools.partial(tensor_files.append, constants)
        if len(models) > 1:
            self.store = functools.partial(tensor_files.append_once, constants, {})
        self.seen: dict[str, Any] = {
            method: {"partitions": [], "fallbacks": {}} for method in models
        }

    def edge(self, method: str, program: ExportedProgram) -> None:
        if changed := list(program.graph_signature.user_inputs_to_mutate.values()):
            raise Refusal(f"The model changes {changed[0]} in place. Let it work on a clone.")
        versions = self.models[method].versions
        self.seen[method]["edge"] = describing.edge_graph(program, versions, self.store)

    def fallback(self, method: str, node: str, reason: str, said: list[str]) -> None:
        self.seen[method]["fallbacks"][node] = {"reason": reason, "said": said}

    def validating(self, node: Node) -> contextlib.AbstractContextManager[None]:
        return failures.in_case_of_a_crash(str(Path(self.constants.name).parent), node)

    def partition(self, method: str, program: ExportedProgram, preprocessed: bool) -> None:
        partitions = self.seen[method]["partitions"]
        if not preprocessed:
            partitions.append({"before": describing.graph(program)})
        else:
            next(p for p in partitions if "after" not in p)["after"] = describing.graph(program)

    def write(self, methods: Methods, folder: str) -> None:
        steps = [method for method, _ in methods.steps]
        plain = steps == ["forward"] and not methods.state
        graph = self.seen["forward"] if plain else {"methods": self.seen, "steps": steps}
        if any(methods.feeds):
            graph |= {"feeds": methods.feeds, "sparse": methods.stock}
        Path(folder, "graph.json").write_text(json.dumps(graph))


class CheckedNotes(Notes):
    """Also refuses, once every edge graph is known, to leave on the CPU what none of them has."""

    def __init__(self, *args: Any, recipe: requests.Recipe) -> None:
        super().__init__(*args)
        self.recipe = recipe

    def edge(self, method: str, program: ExportedProgram) -> None:
        super().edge(method, program)
        if all("edge" in own for own in self.seen.values()):
            nodes = [n for own in self.seen.values() for n in own["edge"] if "." in n["op"]]
            for kind, known in (
                ("node", [node["name"] for node in nodes]),
                ("op", [node["op"].split(".")[1] for node in nodes]),
            ):
                for name in self.recipe.get(f"cpu{kind.title()}s", []):
                    failure = f"Cannot leave '{name}' on the CPU: the graph has no such {kind}."
                    require_known(name, known, failure)


def describe(
    exported: str,
    quantized: dict[str, Any],
    example: list[Stored],
    options: requests.Lowering,
    folder: str,
) -> None:
    """Writes graph.json and constants.bin for the converted model, before any pass of lowering."""
    methods = Methods.read(exported)
    models = quantizing.restore(exported=exported, example=example, **quantized)
    with open(Path(folder, "constants.bin"), "wb") as constants:
        notes = Notes(models, constants)
        for method, inputs in methods.examples(example).items():
            program = torch.export.export(models[method].module, inputs, strict=False)
            program = program.run_decompositions({})  # No operator works in place after this.
            upstream.fold_activation_encodings(program)
            notes.edge(method, program)
    notes.write(methods, folder)


def lower(**arguments: Any) -> None:
    """A lowering leaves many copies of the graph, which the comparison after it must not carry."""
    with failures.noting(arguments["folder"]):
        write_lowered(**arguments)
    if Path(arguments["folder"], "constants.bin").stat().st_size < SMALL_BYTES:
        gc.collect(1)  # A full collection would take a fifth as long as the lowering.
    else:
        gc.collect()
        ctypes.CDLL(None).malloc_trim(0)


def write_lowered(
    exported: str,
    quantized: dict[str, Any] | None,
    example: list[Stored],
    options: requests.Lowering,
    folder: str,
) -> None:
    """Writes graph.json, constants.bin and, if `options` ask to compile, program.pte."""
    upstream.prepare()
    methods = Methods.read(exported)
    inputs = methods.examples(example)
    for op in options["recipe"].get("cpuOps", []):
        if not hasattr(torch.ops.aten, op):
            require_known(op, dir(torch.ops.aten), f"PyTorch has no operator '{op}'.")
    with contextlib.ExitStack() as held:
        load_passes(options, held)
        if quantized is None:
            loaded = methods.load()
            transforms.prepare(options["recipe"], list(loaded.values()))
            models = {m: quantizing.Converted(own, {}) for m, own in loaded.items()}
        else:
            models = quantizing.restore(exported=exported, example=example, **quantized)
        modules = {method: model.module for method, model in models.items()}
        constants = held.enter_context(open(Path(folder, "constants.bin"), "wb"))
        notes = CheckedNotes(models, constants, recipe=options["recipe"])
        taps = 0
        if options["taps"] is not None:
            taps = notes.seen["forward"]["taps"] = tapping.tap(modules["forward"], options["taps"])
        if taps or (any(methods.feeds) and "integerIo" in options["choices"]):
            backend = upstream.backend_type(options["backend"])
            held.enter_context(qnn_options.ordering_outputs(backend, Refusal))
        held.enter_context(working_elsewhere(folder))
        shapes = methods.dynamic_shapes(example)
        try:
            with graphs.keeping_origins():
                compiled = qnn_lowering.lower(
                    modules, inputs, shapes, bool(methods.state), notes, options
                )
        except Exception:
            notes.write(methods, folder)
            raise
    if compiled is not None:
        Path(folder, "program.pte").write_bytes(compiled.program)
        for method, own in notes.seen.items():
            own["instructions"] = compiled.handles[method]
            own["stateWrites"] = compiled.state_writes[method]
    notes.write(methods, folder)


@contextlib.contextmanager
def working_elsewhere(parent: str) -> Iterator[None]:
    """Lowering writes to the working folder and the temporary one, and a kill would leave that."""
    before = os.getcwd()
    with (
        tempfile.TemporaryDirectory(dir=parent) as folder,
        mock.patch.object(tempfile, "tempdir", folder),
    ):
        os.chdir(folder)
        try:
            yield
        finally:
            os.chdir(before)


def load_passes(options: requests.Lowering, held: contextlib.ExitStack) -> None:
    """Checks the settings of ExecuTorch's passes, and puts users' classes in place of names."""
    for setting in options["choices"].get("passes", []):
        name = setting["name"]
        if ":" in name:
            setting["name"] = held.enter_context(sources.users_function(name))
            if not isinstance(setting["name"], type):
                raise Refusal(f"{name} is no class. Give a subclass of ExportPass.")
        else:
            known = qnn_lowering.known_passes(options["backend"])
            require_known(name, known, f"ExecuTorch has no pass '{name}' for this backend.")
            for argument in setting["settings"]:
                require_known(argument, known[name], f"{name} has no setting '{argument}'.")
