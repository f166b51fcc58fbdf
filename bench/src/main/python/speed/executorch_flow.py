"""ExecuTorch's own debugging loop, with nothing of Layerscope's: MODEL PRECISION SAMPLES [min-max].

It works in the current folder, and prints `mark NAME` as each stage ends.
"""

import ctypes
import gc
import sys
from pathlib import Path
from typing import Any

import executorch.kernels.quantized  # noqa: F401
import subjects
import torch
from executorch.backends.qualcomm.debugger import qcom_numerical_comparator_sample as comparators
from executorch.backends.qualcomm.debugger.qnn_intermediate_debugger import QNNIntermediateDebugger
from executorch.backends.qualcomm.export_utils import make_quantizer
from executorch.backends.qualcomm.quantizer.quantizer import QuantDtype
from executorch.backends.qualcomm.serialization.qc_schema import QcomChipset
from executorch.backends.qualcomm.utils import utils
from executorch.runtime import Runtime
from torchao.quantization.pt2e import MinMaxObserver, quantize_pt2e

GRAPH = "edge_after_transform/forward"
BUFFER_BYTES = {"resnet50": 100_000_000, "whisper": 1_000_000_000}
METRICS = (
    comparators.QcomSQNRComparator,
    comparators.QcomCosineSimilarityComparator,
    comparators.QcomMSEComparator,
)


def mark(name: str) -> None:
    print(f"\nmark {name}", flush=True)


def quantize(
    model: torch.nn.Module, calibration: subjects.Samples, precision: str, min_max: bool = False
) -> Any:
    observer = {"act_observer": MinMaxObserver} if min_max else {}
    quantizer = make_quantizer(QuantDtype[f"use_{precision}"], soc_model="SM8850", **observer)
    exported = torch.export.export(model, calibration[0]).module()
    observed = quantize_pt2e.prepare_pt2e(exported, quantizer)
    with torch.no_grad():
        for sample in calibration:
            observed(*sample)
    converted = quantize_pt2e.convert_pt2e(observed)
    mark("quantized")
    return converted


def lower(converted: Any, example: tuple[torch.Tensor, ...], with_record: bool) -> Any:
    options = utils.generate_qnn_executorch_compiler_spec(
        QcomChipset.SM8850,
        utils.generate_htp_compiler_spec(use_fp16=False),
        dump_intermediate_outputs=True,
    )
    return utils.to_edge_transform_and_lower_to_qnn(
        converted, example, options, generate_etrecord=with_record
    ).to_executorch()


def build(converted: Any, example: tuple[torch.Tensor, ...]) -> Any:
    """Writes the program and its ETRecord, and returns the graph that the debugger needs."""
    program = lower(converted, example, True)
    Path("model.pte").write_bytes(program.buffer)
    record = program.get_etrecord()
    graph = record.graph_map[GRAPH]
    record.update_representative_inputs(example)
    record.save("etrecord.bin")
    return graph


def run(sample: tuple[torch.Tensor, ...], buffer_bytes: int) -> None:
    loaded = Runtime.get().load_program(
        Path("model.pte"), enable_etdump=True, debug_buffer_size=buffer_bytes
    )
    loaded.load_method("forward").execute(sample)
    loaded.write_etdump_result_to_file("etdump.etdp", "debug.bin")


def compare(graph: Any, sample: tuple[torch.Tensor, ...]) -> None:
    debugger = QNNIntermediateDebugger(sample)
    debugger.set_edge_ep(graph)
    debugger.set_etrecord_file_path("etrecord.bin")
    debugger.setup_inspector("etdump.etdp", "debug.bin")
    # By the book, the ETRecord is saved again for each sample. That is spared here.
    debugger.inspector._etrecord._representative_inputs = sample
    for metric in METRICS:
        comparator = debugger.create_comparator(metric)
        gaps = debugger.inspector.calculate_numeric_gap(comparator, reference_graph=GRAPH)
        assert len(gaps) > 100


def main(name: str, precision: str, count: str, observer: str = "") -> None:
    utils.disable_mkldnn_on_amd()
    torch.manual_seed(8)
    model, calibration, samples = getattr(subjects, name)()
    mark("loaded")
    graph = build(quantize(model, calibration, precision, observer == "min-max"), calibration[0])
    mark("lowered")
    for number, sample in enumerate(samples[: int(count)], 1):
        run(sample, BUFFER_BYTES[name])
        if name == "whisper":  # What lowering and running left must not count as its comparison's.
            gc.collect()
            ctypes.CDLL(None).malloc_trim(0)
        mark(f"ran {number}")
        compare(graph, sample)
        mark(f"compared {number}")


if __name__ == "__main__":
    main(*sys.argv[1:])
