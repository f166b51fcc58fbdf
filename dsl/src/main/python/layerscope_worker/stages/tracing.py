"""Captures one method of a model with torch.export."""

import contextlib
import functools
from typing import Any
from unittest import mock

import torch
from torch.export import ExportedProgram

from .. import upstream
from ..model import origins, sources
from . import buffer_state, refusals


def trace(model: Any, method: str, call: sources.Call, shapes: Any = None) -> ExportedProgram:
    def export(strict: bool) -> ExportedProgram:
        with as_forward(model, method, strict):
            return torch.export.export(model, *call, dynamic_shapes=shapes, strict=strict)

    def capture() -> ExportedProgram:
        try:
            with upstream.recording_frames(origins.is_model):
                program = export(strict=False)
        except Exception as error:
            with contextlib.suppress(Exception):
                return export(strict=True)
            refusals.check_export_error(error)
            raise
        if not buffer_state.is_missed(model, program):
            return program
        for buffer in model.buffers():  # That export has made them part of its gradients.
            buffer.detach_()
        with torch.no_grad():
            return export(strict=True)

    program = capture()
    if "wrap_with_set_grad_enabled" in subgraph_operators(program):
        with torch.no_grad():  # Now a no_grad block in the model changes nothing, and vanishes.
            program = capture()
    return program


def as_forward(model: Any, method: str, strict: bool) -> contextlib.AbstractContextManager[Any]:
    """Export takes `forward` alone. Inside the method, that name keeps its meaning if it can."""
    forward, own = model.forward, getattr(model, method)

    @functools.wraps(own)
    def call(*args: Any, **kwargs: Any) -> Any:
        with mock.patch.object(model, "forward", forward):
            return own(*args, **kwargs)

    if own == forward:
        return contextlib.nullcontext()
    return mock.patch.object(model, "forward", own if strict else call)


def subgraph_operators(program: ExportedProgram) -> set[str]:
    targets = (node.target for node in program.graph.nodes)
    return {t.name() for t in targets if isinstance(t, torch._ops.HigherOrderOperator)}
