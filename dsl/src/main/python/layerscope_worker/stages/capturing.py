"""Keeps every result of a model at one stage before quantization. Java makes sense of them."""

import operator
from pathlib import Path
from typing import Any, BinaryIO

import torch
from torch.fx import Interpreter, Node
from torch.utils import _pytree as pytree

from .. import tensor_files, upstream
from ..model import adapting, labels, sources
from ..model.methods import Methods
from ..tensor_files import Stored
from . import exporting

FILE = "captured.bin"


def stored(result: Any, file: BinaryIO) -> list[Stored]:
    leaves = pytree.tree_leaves(result)
    return [tensor_files.append(file, leaf) for leaf in leaves if isinstance(leaf, torch.Tensor)]


class Recorder(Interpreter):
    def __init__(self, module: torch.fx.GraphModule, file: BinaryIO) -> None:
        super().__init__(module)
        self.file = file
        self.nodes: list[dict[str, Any]] = []

    def run_node(self, n: Node) -> Any:
        result = super().run_node(n)
        if n.op in ("call_function", "output") and n.target is not operator.getitem:
            reads = [
                one.args[0] if one.target is operator.getitem else one for one in n.all_input_nodes
            ]
            self.nodes.append(
                {
                    "name": n.name,
                    "op": upstream.operator_name(n),
                    "handle": n.meta.get("debug_handle"),
                    "stamps": upstream.stamps(n),
                    "inputs": list(map(str, reads)),
                    "tensors": stored(result, self.file),
                }
            )
        return result


def graph(exported: str, edge: bool, sample: list[Stored], folder: str) -> list[dict[str, Any]]:
    """The nodes of the exported program or of the plain edge program, and last their output."""
    upstream.prepare()
    methods = Methods.read(exported)
    [(method, inputs)] = methods.split(sample)
    program = methods.program(method)
    lowered = upstream.with_handles(program)
    with open(Path(folder, FILE), "wb") as file, torch.no_grad():
        recorder = Recorder((lowered if edge else program).module(check_guards=False), file)
        recorder.run(*inputs)
    return recorder.nodes


def modules(
    kind: str, file: str, name: str, sample: list[Stored], folder: str
) -> list[dict[str, Any]]:
    """The result of each call of a module without submodules, and last the model's output."""
    upstream.prepare()
    with sources.own_runtimes(), open(Path(folder, FILE), "wb") as out:
        model, samples, _ = exporting.call_factory(kind, file, name)
        adapting.to_float32(model)
        labelled = labels.Labels(model)
        calls = sources.calls(samples, "calibration", lambda one: labelled.split(one)[0])
        [(method, like)] = next(calls)
        args, kwargs = pytree.tree_unflatten(
            tensor_files.load_sample(sample), pytree.tree_structure(like)
        )
        nodes = []
        paths = {own: path for path, own in model.named_modules() if not list(own.children())}

        def record(own: torch.nn.Module, _: Any, result: Any) -> None:
            nodes.append(
                {
                    "name": paths[own],
                    "op": f"nn.{type(own).__name__}",
                    "stamps": {"module": paths[own]},
                    "tensors": stored(result, out),
                }
            )

        hooks = [own.register_forward_hook(record) for own, path in paths.items() if path]
        try:
            with torch.no_grad():
                result = getattr(model.eval(), method)(*args, **kwargs)
        finally:
            for hook in hooks:
                hook.remove()
        return [
            *nodes,
            {"name": "output", "tensors": stored(adapting.tensors_in(result, set()), out)},
        ]


def torchscript(exported: str, example: list[Stored], file: str) -> None:
    """Writes the model as the SDK's own converter reads it."""
    upstream.prepare()
    [module] = Methods.read(exported).load().values()
    torch.jit.save(torch.jit.trace(module, tensor_files.load_sample(example)), file)
