"""The exported methods of a model, the steps in which a sample calls them, and their state."""

import dataclasses
import itertools
import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from torch.export import Dim, ExportedProgram
from torch.fx import GraphModule
from torch.utils import _pytree as pytree

from .. import tensor_files
from ..tensor_files import Stored

FILE = "methods.json"
Inputs = tuple[torch.Tensor, ...]


@dataclasses.dataclass
class Methods:
    folder: str
    steps: list[tuple[str, int]]  # the method of each, and how many inputs it takes
    state: list[str]  # the buffers that a method changes
    dynamic: list[tuple[int, int]]  # an input's position, and an axis of it

    @staticmethod
    def read(folder: str) -> "Methods":
        return Methods(folder, *json.loads(Path(folder, FILE).read_text()))

    def write(self) -> str:
        text = json.dumps([self.steps, self.state, self.dynamic])
        Path(self.folder, FILE).write_text(text)
        return text

    def file(self, method: str) -> Path:
        return Path(self.folder, f"{method}.pt2")

    def program(self, method: str) -> ExportedProgram:
        return torch.export.load(self.file(method))

    def load(self) -> dict[str, GraphModule]:
        """A private copy of each method. The quantizer changes the buffers that it is given."""
        return {
            method: self.program(method).module(check_guards=False) for method in dict(self.steps)
        }

    def split(self, sample: Sequence[Stored]) -> list[tuple[str, Inputs]]:
        """A sample holds the inputs of all its steps, one after another."""
        tensors = iter(tensor_files.load_sample(sample))
        return [(method, tuple(next(tensors) for _ in range(n))) for method, n in self.steps]

    def examples(self, sample: Sequence[Stored]) -> dict[str, Inputs]:
        """Each method's inputs at its first step."""
        calls = self.split(sample)
        return {method: next(own for m, own in calls if m == method) for method, _ in calls}

    def dynamic_shapes(self, example: Sequence[Stored]) -> Any:
        return dynamic_shapes([stored["shape"] for stored in example], self.dynamic)

    def run(self, modules: Mapping[str, Any], sample: Sequence[Stored]) -> list[torch.Tensor]:
        """The outputs of all steps. The state goes from method to method, and is then put back."""
        copies = {
            name: [own[name] for module in modules.values() if name in (own := buffers(module))]
            for name in self.state
        }
        initial = {name: held[0].clone() for name, held in copies.items() if held}

        def set_state(values: Mapping[str, torch.Tensor]) -> None:
            for name in initial.keys() & values.keys():
                for copy in copies[name]:
                    copy.copy_(values[name])

        results = []
        with torch.no_grad():
            for method, inputs in self.split(sample):
                leaves = pytree.tree_leaves(modules[method](*inputs))
                results += [leaf.clone() for leaf in leaves if isinstance(leaf, torch.Tensor)]
                if initial:
                    set_state(buffers(modules[method]))
            set_state(initial)
        return results


@dataclasses.dataclass
class Calls:
    """The inputs of each call of one method, read anew whenever they are gone through.

    Before it gives a call's inputs, it gives `module` the state that the float model has then.
    """

    methods: Methods
    method: str
    module: GraphModule
    samples: Sequence[Sequence[Stored]]

    def __iter__(self) -> Iterator[Inputs]:
        floats = self.methods.load() if self.methods.state else {}
        held = [buffers(module) for module in (self.module, *floats.values())]
        names = self.methods.state
        initial = {name: own[name].clone() for own in held for name in names if name in own}

        def set_state(values: Mapping[str, torch.Tensor]) -> None:
            with torch.no_grad():
                for own, name in itertools.product(held, initial.keys() & values.keys()):
                    own.get(name, values[name]).copy_(values[name])

        for sample in self.samples:
            for method, inputs in self.methods.split(sample):
                if method == self.method:
                    yield inputs
                if floats:
                    with torch.no_grad():
                        floats[method](*inputs)
                    set_state(buffers(floats[method]))
            set_state(initial)


def buffers(module: torch.nn.Module) -> dict[str, torch.Tensor]:
    return dict(module.named_buffers(remove_duplicate=False))


def dynamic_shapes(shapes: Sequence[Sequence[int]], axes: Sequence[Sequence[int]]) -> Any:
    """For torch.export. Each axis goes up to its length here, and those of one length are one."""
    lengths = {shapes[position][axis] for position, axis in axes}
    dims = {length: Dim(f"up_to_{length}", min=1, max=length) for length in lengths}
    each = tuple(
        {axis: dims[shape[axis]] for position, axis in axes if position == index}
        for index, shape in enumerate(shapes)
    )
    return each if axes else None
