"""QNN's context binaries: in a .pte, alone, and as a program of their own."""

import itertools
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from unittest import mock

from executorch.backends.qualcomm import qnn_preprocess
from executorch.backends.qualcomm.python import PyQnnManagerAdaptor
from executorch.backends.qualcomm.serialization import qc_schema, qc_schema_serialize
from executorch.backends.qualcomm.utils import utils as qnn
from executorch.exir._serialize._program import deserialize_pte_binary

from ..errors import Refusal

# ExecuTorch defines an operator for each binary that it loads, and a name can be defined once.
operator_numbers = itertools.count()

SHORT_HEAD, LONG_HEAD = 20, 256


def partitions(pte: bytes) -> Iterator[tuple[str, int, bytes, bytes]]:
    """The method, instruction, compile spec and wrapped binary of each call of QNN."""
    program = deserialize_pte_binary(pte).program
    for plan in program.execution_plan:
        for index, instruction in enumerate(plan.chains[0].instructions):
            if hasattr(instruction.instr_args, "delegate_index"):
                delegate = plan.delegates[instruction.instr_args.delegate_index]
                if delegate.id == "QnnBackend":
                    binary = program.backend_delegate_data[delegate.processed.index].data
                    spec = bytes(delegate.compile_specs[0].value)
                    yield plan.name, index, spec, with_long_head(bytes(binary))


def with_long_head(binary: bytes) -> bytes:
    """Up to ExecuTorch 1.1 the head had the same fields and magic number, but no padding."""
    size = int.from_bytes(binary[SHORT_HEAD - 8 : SHORT_HEAD], "little")
    if size != len(binary) - SHORT_HEAD:
        return binary
    return binary[:SHORT_HEAD].ljust(LONG_HEAD, b"\0") + binary[SHORT_HEAD:]


def unwrapped(binary: bytes) -> bytes:
    """The context binary without ExecuTorch's head; empty if it is a DLC, for online prepare."""
    return bytes(PyQnnManagerAdaptor.StripProtocol(binary))


def wrapped(context: bytes, soc: str) -> tuple[bytes, bytes]:
    """A compile spec for a context binary of HTP's, and the binary with ExecuTorch's head."""
    specs = qnn.generate_qnn_executorch_compiler_spec(
        qc_schema.QcomChipset[soc],
        qnn.generate_htp_compiler_spec(use_fp16=False),
        is_from_context_binary=True,
    )
    spec = bytes(specs[0].value)
    return spec, bytes(PyQnnManagerAdaptor.QnnManager(spec).MakeBinaryInfo(context))


@contextmanager
def graphs(spec: bytes, binary: bytes) -> Iterator[dict[str, tuple[list[Any], list[Any]]]]:
    """The inputs and outputs of each graph. It reads the binary's tables, and loads no graph."""
    manager = PyQnnManagerAdaptor.QnnManager(harmless_spec(spec), binary)
    try:
        if manager.InitBackend().value != 0 or manager.InitContextCache().value != 0:
            raise Refusal(
                "This SDK cannot read its context binary. Use the one that made it, or copy again."
            )
        found = {}
        for graph in manager.GetGraphNames():
            manager.AllocateTensor(graph)
            found[graph] = manager.GetGraphInputs(graph), manager.GetGraphOutputs(graph)
        yield found
    finally:
        manager.Destroy()


def starts_htp() -> bool:
    specs = qnn.generate_qnn_executorch_compiler_spec(
        qc_schema.QcomChipset.SM8650, qnn.generate_htp_compiler_spec(use_fp16=False)
    )
    manager = PyQnnManagerAdaptor.QnnManager(bytes(specs[0].value))
    try:
        return bool(manager.InitBackend().value == 0)
    finally:
        manager.Destroy()


def described(tensor: Any) -> dict[str, Any]:
    scale, offset = next(iter(tensor.GetEncodings().data), (0, 0))
    kind, shape = tensor.GetDataType().name, [int(length) for length in tensor.GetDims()]
    bits = re.search(r"\d+$", kind)
    return {
        "name": tensor.GetName(),
        "type": kind.removeprefix("QNN_DATATYPE_").lower(),
        "shape": shape,
        "scale": float(scale),
        "zeroPoint": -int(offset),
        "bytes": math.prod(shape) * int(bits[0] if bits else 32) // 8,
    }


def as_program(context: bytes, soc: str, graph: str) -> bytes:
    """A .pte whose one method is that graph of the binary."""
    spec, binary = wrapped(context, soc)
    # Loading copies torch's names into this module, where `range` would break every lowering.
    names = mock.patch.dict(vars(qnn_preprocess))
    with graphs(spec, binary) as found, names:
        # Without this, ExecuTorch 1.5.1 fails to read the binary itself.
        inputs, outputs = found[graph]
        known = {"graph_inputs": inputs, "graph_outputs": outputs, "graph_name": graph}
        name = f"layerscope_context_{next(operator_numbers)}"
        loaded = qnn.from_context_binary(binary, name, qc_schema.QcomChipset[soc], known)
    return bytes(loaded["edge_program_manager"].to_executorch().buffer)


def harmless_spec(spec: bytes) -> bytes:
    """A compile spec without the libraries to load and the folders to write that it may name."""
    options = qc_schema_serialize.flatbuffer_to_option(spec)
    options.library_path = ""
    options.op_package_options = qc_schema.QnnExecuTorchOpPackageOptions()
    options.saver = False
    return bytes(qc_schema_serialize.option_to_flatbuffer(options))
