"""What a compiled program says about itself, and its context binaries."""

from collections import Counter
from pathlib import Path
from typing import Any

from .. import upstream
from ..errors import Refusal
from ..upstream import qnn_binaries


def encodings(program: str) -> list[dict[str, Any]]:
    """The encoding and the size of each dumped tensor, by the instruction that computes it."""
    upstream.prepare()
    calls = list(qnn_binaries.partitions(Path(program).read_bytes()))
    methods = [method for method, *_ in calls]
    found = []
    for method, instruction, spec, binary in calls:
        if method == ("forward" if "forward" in methods else methods[0]):
            with qnn_binaries.graphs(spec, binary) as graphs:
                outputs = [one for _, own in graphs.values() for one in own]
                found += [
                    qnn_binaries.described(one) | {"instruction": instruction} for one in outputs
                ]
    return found


def extract(program: str, folder: str) -> list[str]:
    """Writes each partition into `folder`, and returns the files' names."""
    upstream.prepare()
    counts: Counter[str] = Counter()
    names = []
    for method, _, _, binary in qnn_binaries.partitions(Path(program).read_bytes()):
        context = qnn_binaries.unwrapped(binary)
        stem = "".join(letter if letter.isalnum() else "_" for letter in method)
        names.append(f"{stem}_{counts[stem]}.{'bin' if context else 'dlc'}")
        counts[stem] += 1
        Path(folder, names[-1]).write_bytes(context or binary)
    return names


def tensors(context: str, soc: str) -> list[dict[str, Any]]:
    """The inputs and the outputs of each graph of a context binary."""
    upstream.prepare()
    spec, binary = qnn_binaries.wrapped(Path(context).read_bytes(), soc)
    with qnn_binaries.graphs(spec, binary) as graphs:
        if not graphs:
            raise Refusal("It holds no graph. Give a context binary of HTP's.")
        return [
            qnn_binaries.described(tensor) | {"graph": graph, "role": role}
            for graph, sides in graphs.items()
            for role, side in zip(("input", "output"), sides, strict=True)
            for tensor in side
        ]


def load(context: str, soc: str, graph: str, program: str) -> None:
    """Writes a .pte that runs one graph of a context binary."""
    upstream.prepare()
    Path(program).write_bytes(qnn_binaries.as_program(Path(context).read_bytes(), soc, graph))


def start_htp() -> dict[str, Any]:
    """Whether this ExecuTorch can start HTP with this SDK, and the errors that QNN printed."""
    with upstream.native_errors() as said:
        started = qnn_binaries.starts_htp()
    return {"started": started, "said": said}
