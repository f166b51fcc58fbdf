"""The exported methods of a model, the steps in which a sample calls them, and their state."""

import dataclasses
import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from torch.export import Dim, ExportedProgram
from torch.fx import GraphModule

from .. import tensor_files
from ..tensor_files import Stored
from . import feedback, stepping

FILE = "methods.json"
Inputs = tuple[torch.Tensor, ...]


@dataclasses.dataclass
class Methods:
    folder: str
    steps: list[tuple[str, int]]  # the method of each, and how many inputs it takes
    state: list[str]  # the buffers that a method changes
    dynamic: list[tuple[int, int]]  # an input's position, and an axis of it
    feeds: list[list[feedback.Feed]]  # of each step
    stock: bool  # whether it is a Decoder, whose samples hold one zero in place of each cache
    checked: int  # how many steps the self-check runs

    @staticmethod
    def read(folder: str) -> "Methods":
        return Methods(folder, *json.loads(Path(folder, FILE).read_text()))

    def write(self) -> str:
        """Returns the text for the graph's hash, which has feeds only if there are some."""
        parts = [self.steps, self.state, self.dynamic, self.feeds, self.stock, self.checked]
        Path(self.folder, FILE).write_text(json.dumps(parts))
        return json.dumps(parts if any(self.feeds) else parts[:3])

    def file(self, method: str) -> Path:
        return Path(self.folder, f"{method}.pt2")

    def program(self, method: str) -> ExportedProgram:
        return torch.export.load(self.file(method))

    def load(self) -> dict[str, GraphModule]:
        """Each method, with buffers of its own, since the quantizer changes those."""
        modules = {}
        weights: dict[str, torch.Tensor] = {}
        for method in dict(self.steps):
            modules[method] = self.program(method).module(check_guards=False)
            for name, own in modules[method].named_parameters():
                if weights.setdefault(name, own) is not own and torch.equal(weights[name], own):
                    own.data = weights[name].data
        return modules

    def split(self, sample: Sequence[Stored]) -> list[tuple[str, Inputs]]:
        """A sample holds the inputs of all its steps, one after another."""
        tensors = iter(tensor_files.load_sample(sample))
        return [(method, tuple(next(tensors) for _ in range(n))) for method, n in self.steps]

    def examples(self, sample: Sequence[Stored]) -> dict[str, Inputs]:
        """Each method's inputs at its first step."""
        found: dict[str, Inputs] = {}
        for (method, inputs), feeds in zip(self.split(sample), self.feeds, strict=True):
            if method not in found:
                found[method] = feedback.whole_shapes(inputs, feeds)
        return found

    def dynamic_shapes(self, example: Sequence[Stored]) -> Any:
        return dynamic_shapes([stored["shape"] for stored in example], self.dynamic)

    def run(self, modules: Mapping[str, Any], sample: Sequence[Stored]) -> list[torch.Tensor]:
        """The outputs of all steps."""
        results = stepping.run_steps(modules, self.split(sample), self.feeds, self.state)
        return [tensor for own in results for tensor in own]

    def check(self, modules: Mapping[str, Any], sample: Sequence[Stored]) -> list[torch.Tensor]:
        """The outputs of the steps that the self-check runs."""
        steps, feeds = self.steps[: self.checked], self.feeds[: self.checked]
        return dataclasses.replace(self, steps=steps, feeds=feeds).run(modules, sample)

    def calls(self, method: str, module: GraphModule, samples: Any) -> stepping.Calls:
        """The inputs that `module`, which is that method with observers, has in the samples."""
        return stepping.Calls(
            method, module, Samples(self, samples), self.feeds, self.state, self.load
        )


@dataclasses.dataclass
class Samples:
    """The calls of each sample, read anew whenever they are gone through."""

    methods: Methods
    stored: Sequence[Sequence[Stored]]

    def __iter__(self) -> Iterator[list[tuple[str, Inputs]]]:
        return map(self.methods.split, self.stored)


def dynamic_shapes(shapes: Sequence[Sequence[int]], axes: Sequence[Sequence[int]]) -> Any:
    """For torch.export. Each axis goes up to its length here, and those of one length are one."""
    lengths = {shapes[position][axis] for position, axis in axes}
    dims = {length: Dim(f"up_to_{length}", min=1, max=length) for length in lengths}
    each = tuple(
        {axis: dims[shape[axis]] for position, axis in axes if position == index}
        for index, shape in enumerate(shapes)
    )
    return each if axes else None
