"""Builds a program of two partitions and a CPU operator, and dumps it with ExecuTorch's runtime."""

import json
import sys
from pathlib import Path

import torch
from executorch.backends.qualcomm.export_utils import make_quantizer
from executorch.backends.qualcomm.serialization.qc_schema import QcomChipset
from executorch.backends.qualcomm.utils import utils
from executorch.devtools.etdump.serialize import deserialize_from_etdump_flatcc
from executorch.runtime import Runtime
from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e


class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = torch.nn.Conv2d(2, 4, 3, padding=1)

    def forward(self, image, shift):
        return torch.sigmoid(self.conv(image).relu() + shift)


folder = Path(sys.argv[1])
torch.manual_seed(0)
utils.disable_mkldnn_on_amd()
inputs = (torch.randn(1, 2, 6, 5), torch.randn(1, 4, 6, 5))
for index, tensor in enumerate(inputs):
    (folder / f"input{index}.bin").write_bytes(tensor.numpy().tobytes())

prepared = prepare_pt2e(torch.export.export(Net(), inputs).module(), make_quantizer())
prepared(*inputs)
specs = utils.generate_qnn_executorch_compiler_spec(
    QcomChipset.SM8850, utils.generate_htp_compiler_spec(False), dump_intermediate_outputs=True
)
edge = utils.to_edge_transform_and_lower_to_qnn(
    convert_pt2e(prepared), inputs, specs, skip_node_id_set={"aten_add_tensor"}
)
(folder / "program.pte").write_bytes(edge.to_executorch().buffer)

program = Runtime.get().load_program(
    folder / "program.pte", enable_etdump=True, debug_buffer_size=1 << 20
)
program.load_method("forward").execute(inputs)
program.write_etdump_result_to_file(str(folder / "etdump"), str(folder / "expected.bin"))
events = deserialize_from_etdump_flatcc((folder / "etdump").read_bytes()).run_data[-1].events
expected = [
    {
        "name": event.delegate_debug_id_str or "",
        "instruction": event.instruction_id,
        "scalarType": int(event.debug_entry.tensor.scalar_type),
        "shape": event.debug_entry.tensor.sizes,
        "offset": event.debug_entry.tensor.offset,
    }
    for event in (e.debug_event for e in events)
    if event and event.debug_entry.tensor
]
(folder / "expected.json").write_text(json.dumps(expected))
