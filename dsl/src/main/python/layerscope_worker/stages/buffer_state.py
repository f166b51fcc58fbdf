"""Brings methods that change buffers into the form that ExecuTorch can lower."""

import re

import torch
from torch.export import ExportedProgram

from .. import tensor_files, upstream
from ..errors import Refusal


def functional(
    programs: dict[str, ExportedProgram], changed: list[str]
) -> tuple[dict[str, ExportedProgram], list[str]]:
    """The methods with no operator that works in place, and the buffers that are their state.

    The quantizer would round a copy of a buffer, and what works in place would change that.
    """
    if not changed:
        return programs, []
    upstream.prepare()
    programs = {method: program.run_decompositions({}) for method, program in programs.items()}
    read = {method: read_buffers(program) for method, program in programs.items()}
    # A buffer that every method overwrites before it reads it carries nothing between steps.
    state = [name for name in changed if any(name in own for own in read.values())]
    for method, program in programs.items():
        skip_copies(program, set(changed) - set(state))
        upstream.drop_mutations(program, set(changed) - set(state))
        written = set(upstream.mutated_buffers(program))
        if replaced := sorted(written - read[method]):
            raise Refusal(
                f"{method} replaces {replaced[0]} without reading it, which ExecuTorch cannot "
                "lower. Compute the new value from the old one, as in state.mul_(0).add_(new)."
            )
        if only_read := sorted(read[method] & set(state) - written):
            raise Refusal(
                f"{method} reads {only_read[0]}, which only another method writes, and lowering "
                f"would take it for a constant. Pass it as an input, or let {method} write it too."
            )
    return programs, state


def skip_copies(program: ExportedProgram, buffers: set[str]) -> None:
    """What reads a copy into one of these buffers reads the source instead."""
    names = program.graph_signature.inputs_to_buffers
    for node in program.graph.find_nodes(op="call_function", target=torch.ops.aten.copy.default):
        into, source = node.args[:2]
        types = [tensor_files.type_of(one.meta["val"]) for one in node.all_input_nodes]
        if names.get(into.name) in buffers and types[1:] == types[:1]:
            node.replace_all_uses_with(source)


def is_missed(model: torch.nn.Module, program: ExportedProgram) -> bool:
    """Whether a program changes a buffer that it takes for a constant.

    The default export does so if the code reaches the buffer through an object that is no module.
    """
    buffers = {id(buffer) for buffer in model.buffers()}
    names = program.graph_signature.inputs_to_lifted_tensor_constants
    return any(
        getattr(getattr(user.target, "_schema", None), "is_mutable", False) and user.args[0] is node
        for node in program.graph.find_nodes(op="placeholder")
        if node.name in names and id(program.constants[names[node.name]]) in buffers
        for user in node.users
    )


def read_buffers(program: ExportedProgram) -> set[str]:
    names = program.graph_signature.inputs_to_buffers
    inputs = program.graph.find_nodes(op="placeholder")
    return {names[node.name] for node in inputs if node.name in names and is_read(node)}


def is_read(node: torch.fx.Node) -> bool:
    """Whether an operator takes its values, and not its shape alone."""
    return any(
        not re.fullmatch(r"aten\.(copy|zero|fill|\w+_like)\.\w+", str(user.target))
        or node in user.args[1:]
        for user in node.users
    )
