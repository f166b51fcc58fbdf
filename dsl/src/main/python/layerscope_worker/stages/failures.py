"""Notes what is known when ExecuTorch fails on a model, so that Java can find the operator."""

import contextlib
import itertools
import json
import os
import traceback
from collections.abc import Iterator
from pathlib import Path
from types import FrameType

from torch import Tensor
from torch.fx import GraphModule, Node

from .. import errors, upstream
from . import describing

FILE = "failure.json"


@contextlib.contextmanager
def noting(folder: str) -> Iterator[None]:
    """Leaves FILE in `folder` if the work fails, and an operator may be at fault."""
    said: list[str] = []
    try:
        with upstream.native_errors() as said:
            yield
    except Exception as error:
        frames = list(frames_of(error))
        users = any(errors.is_users(frame.f_code.co_filename) for frame, _ in frames)
        if not users and not errors.own_fault(error) and may_be_an_operators(error):
            nodes = itertools.chain(
                (node for frame in reversed(frames) for node in nodes_in(*frame)),
                (node for frame, _ in reversed(frames) for node in nodes_near(frame)),
            )
            operators = map(operator_of, nodes)
            write(folder, errors.describe(error), said, next(filter(None, operators), None))
        raise


def may_be_an_operators(error: BaseException) -> bool:
    """Whether neither the input nor the machine is known to be behind an error."""
    others = errors.Refusal | OSError | MemoryError
    if isinstance(error, others) or "can't allocate memory" in str(error):
        return False
    return error.__cause__ is None or may_be_an_operators(error.__cause__)


def write(folder: str, error: str, said: list[str], node: Node | None) -> None:
    found = {"error": error, "said": said, "node": node and describing.identify(node)}
    Path(folder, FILE).write_text(json.dumps(found))


@contextlib.contextmanager
def in_case_of_a_crash(folder: str, node: Node) -> Iterator[None]:
    """A crash in QNN leaves no time to write anything, so the note is written first."""
    write(folder, "QNN's library crashes when it is given this operator.", [], node)
    try:
        yield
    finally:
        Path(folder, FILE).unlink()


def frames_of(error: BaseException) -> Iterator[tuple[FrameType, int]]:
    """From the outermost frame to the one in which the first cause was raised."""
    yield from traceback.walk_tb(error.__traceback__)
    if error.__cause__:
        yield from frames_of(error.__cause__)


def nodes_in(frame: FrameType, line: int) -> Iterator[Node]:
    """The nodes that a frame of ExecuTorch's or PyTorch's was working on."""
    file, owner = frame.f_code.co_filename, frame.f_locals.get("self")
    if "eval_with_key" in file and isinstance(owner, GraphModule):
        source = traceback.FrameSummary(file, line, "").line or ""
        found = [node for node in owner.graph.nodes if source.startswith(f"{node.name} = ")]
    elif not Path(file).is_relative_to(errors.WORKER):
        found = [frame.f_locals.get(name) for name in ("node", "n")]
    else:
        found = []
    return (node for node in found if isinstance(node, Node))


def nodes_near(frame: FrameType) -> Iterator[Node]:
    """For a pass that has other names for its nodes."""
    if f"{os.sep}executorch{os.sep}" in frame.f_code.co_filename:
        yield from (node for node in frame.f_locals.values() if isinstance(node, Node))


def operator_of(node: Node) -> Node | None:
    """The operator that a node is, or whose floats it rounds; or else the first to read it."""

    def rounds(node: Node) -> bool:
        is_observer = node.op == "call_module" and "activation_post_process" in str(node.target)
        return is_observer or upstream.is_quantize(node) or upstream.is_dequantize(node)

    source = node
    while rounds(source) and source.all_input_nodes:
        source = source.all_input_nodes[0]
    value = source.meta.get("val")
    if not isinstance(value, Tensor) or value.is_floating_point():
        node = source
    while node.op != "call_function" or rounds(node):
        if not node.users:
            return None
        node = next(iter(node.users))
    return node
