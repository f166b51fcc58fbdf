"""ExecuTorch's stock export, quantization and lowering of a language model's two methods.

The methods and their calibration are those that Layerscope makes, and are read from the folder
WORKER. None of its patches is loaded. Arguments: WORKER NAME TEXT DECODE_STEPS.
"""

import importlib
import sys
from pathlib import Path
from typing import Any
from unittest import mock

import torch
from executorch.backends.qualcomm.export_utils import make_quantizer
from executorch.backends.qualcomm.quantizer.quantizer import QuantDtype
from executorch.backends.qualcomm.serialization.qc_schema import QcomChipset
from executorch.backends.qualcomm.utils import utils
from executorch_flow import mark
from torch.utils import _pytree as pytree
from torchao.quantization.pt2e import quantize_pt2e


def main(worker: str, name: str, text: str, steps: str) -> None:
    sys.path.append(worker)
    language = importlib.import_module("layerscope_worker.model.language")
    feedback = importlib.import_module("layerscope_worker.model.feedback")
    utils.disable_mkldnn_on_amd()
    options = {"layers": None, "context": 128, "decodeSteps": int(steps), "tokens": 128}
    loaded = language.load(name, options | {"text": Path(text).read_text(encoding="utf-8")})

    def with_state(step: int, inputs: Any, results: list[Any] | None) -> tuple[Any, ...]:
        leaves, spec = pytree.tree_flatten(tuple(inputs))
        feeds = loaded.feeds[step]
        fed = (
            feedback.with_state(leaves, feeds, results)
            if results
            else feedback.whole_shapes(leaves, feeds)
        )
        return tuple(spec.unflatten(fed))

    first = enumerate(loaded.calibration[0][:2])
    examples = {method: with_state(step, inputs, None) for step, (method, *inputs) in first}
    modules = {}
    for method, inputs in examples.items():
        with mock.patch.object(loaded.model, "forward", getattr(loaded.model, method)):
            modules[method] = torch.export.export(loaded.model, inputs).module()
    mark("exported")
    for method, module in modules.items():
        quantizer = make_quantizer(QuantDtype.use_16a8w, soc_model="SM8850")
        modules[method] = quantize_pt2e.prepare_pt2e(module, quantizer)
    with torch.no_grad():
        for sample in loaded.calibration:
            results: list[Any] = []
            for step, (method, *inputs) in enumerate(sample):
                results.append(modules[method](*with_state(step, inputs, results)))
    converted = {method: quantize_pt2e.convert_pt2e(own) for method, own in modules.items()}
    mark("quantized")
    specs = utils.generate_qnn_executorch_compiler_spec(
        QcomChipset.SM8850, utils.generate_htp_compiler_spec(use_fp16=False)
    )
    program = utils.to_edge_transform_and_lower_to_qnn(converted, examples, specs).to_executorch()
    Path("model.pte").write_bytes(program.buffer)
    mark("lowered")


if __name__ == "__main__":
    main(*sys.argv[1:])
