"""The oracle: ExecuTorch's own QNN debugger on its own test models, with nothing of ours.

    python executorch_debugger.py FOLDER MODEL,RECIPE,BACKEND[,CPU_NODE...] ...

Each case gets a folder of its name, with the files of its run under names that tell nothing. For
ExecuTorch's models in one partition, CASE.json maps each compared node to its SQNR. Its debugger
fails on the others, which come from models.py.
"""

import json
import runpy
import sys
from pathlib import Path
from unittest import mock

import executorch.kernels.quantized  # noqa: F401
import torch
from executorch.backends.qualcomm import qnn_preprocess
from executorch.backends.qualcomm.debugger.qcom_numerical_comparator_sample import (
    QcomSQNRComparator,
)
from executorch.backends.qualcomm.debugger.qnn_intermediate_debugger import QNNIntermediateDebugger
from executorch.backends.qualcomm.export_utils import make_quantizer
from executorch.backends.qualcomm.quantizer.quantizer import QuantDtype
from executorch.backends.qualcomm.serialization import qc_schema
from executorch.backends.qualcomm.tests import models
from executorch.backends.qualcomm.utils import utils
from executorch.runtime import Runtime
from torchao.quantization.pt2e import quantize_pt2e

GRAPH = "edge_after_transform/forward"
Backend = qc_schema.QnnExecuTorchBackendType


def load(name):
    torch.manual_seed(8)
    if name == "simple":
        return models.SimpleModel(), tuple(torch.ones(1, 32, 28, 28) for _ in range(2))
    if name == "topk":
        return models.TopKandIndex(), (torch.randn(3, 10),)
    model, samples = runpy.run_path(str(Path(__file__).with_name("models.py")))[name]()
    return model.eval(), samples[0]


def compiled(name, recipe, backend, cpu_nodes):
    model, inputs = load(name)
    if recipe != "fp16":
        quantizer = make_quantizer(QuantDtype[f"use_{recipe}"], backend=backend, soc_model="SM8850")
        model = quantize_pt2e.prepare_pt2e(torch.export.export(model, inputs).module(), quantizer)
        model(*inputs)
        model = quantize_pt2e.convert_pt2e(model)
    htp = utils.generate_htp_compiler_spec(use_fp16=recipe == "fp16")
    specs = utils.generate_qnn_executorch_compiler_spec(
        qc_schema.QcomChipset.SM8850, htp, dump_intermediate_outputs=True
    )
    passes = mock.Mock(return_value=utils.get_qnn_pass_manager_cls(backend))
    with (
        mock.patch.object(utils, "get_qnn_pass_manager_cls", passes),
        mock.patch.object(qnn_preprocess, "get_qnn_pass_manager_cls", passes),
    ):
        edge = utils.to_edge_transform_and_lower_to_qnn(
            model, inputs, specs, skip_node_id_set=set(cpu_nodes), generate_etrecord=True
        )
    return edge.to_executorch(), inputs


def run(folder, program, inputs):
    pte, record_file, dump, buffer = (str(folder / n) for n in ("pte", "record", "dump", "buffer"))
    Path(pte).write_bytes(program.buffer)
    debugger = QNNIntermediateDebugger(inputs)
    record = program.get_etrecord()
    debugger.set_edge_ep(record.graph_map[GRAPH])
    record.update_representative_inputs(inputs)
    record.save(record_file)
    debugger.set_etrecord_file_path(record_file)

    loaded = Runtime.get().load_program(Path(pte), enable_etdump=True, debug_buffer_size=1 << 22)
    loaded.load_method("forward").execute(inputs)
    loaded.write_etdump_result_to_file(dump, buffer)
    return debugger, dump, buffer


def sqnr_by_node(debugger, dump, buffer):
    debugger.setup_inspector(dump, buffer)
    comparator = debugger.create_comparator(QcomSQNRComparator)
    table = debugger.inspector.calculate_numeric_gap(comparator, reference_graph=GRAPH)
    return {row.aot_ops[-1]: min(float(row.gap[0]), 1000) for row in table.itertuples()}


if __name__ == "__main__":
    utils.disable_mkldnn_on_amd()
    output = Path(sys.argv[1])
    for case in sys.argv[2:]:
        model_name, precision, engine, *skipped = case.split(",")
        kind = Backend.kLpaiBackend if engine == "lpai" else Backend.kHtpBackend
        (output / case).mkdir()
        finished = run(output / case, *compiled(model_name, precision, kind, skipped))
        if model_name in ("simple", "topk") and not skipped:
            (output / f"{case}.json").write_text(json.dumps(sqnr_by_node(*finished)))
