"""Stands in for a colleague who uses ExecuTorch alone: leaves the files of one run in FOLDER."""

import sys
from pathlib import Path

import executorch.kernels.quantized  # noqa: F401
import torch
from executorch.backends.qualcomm.export_utils import make_quantizer
from executorch.backends.qualcomm.quantizer.quantizer import QuantDtype
from executorch.backends.qualcomm.serialization.qc_schema import QcomChipset
from executorch.backends.qualcomm.utils import utils
from executorch.runtime import Runtime
from torch import nn
from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e


def build() -> tuple[nn.Module, list[torch.Tensor]]:
    """A linear layer with one row of weights far larger than the others."""
    torch.manual_seed(8)
    hidden = nn.Linear(32, 24)
    hidden.weight.data[3] *= 300
    hidden.bias.data[3] = 0
    return nn.Sequential(hidden, nn.Tanh(), nn.Linear(24, 4)).eval(), [torch.randn(8, 32)]


def leave_files(folder: Path) -> None:
    model, (sample,) = build()
    quantizer = make_quantizer(QuantDtype.use_16a8w, soc_model="SM8850")
    observed = prepare_pt2e(torch.export.export(model, (sample,)).module(), quantizer)
    observed(sample)
    options = utils.generate_qnn_executorch_compiler_spec(
        QcomChipset.SM8850,
        utils.generate_htp_compiler_spec(use_fp16=False),
        dump_intermediate_outputs=True,
    )
    program = utils.to_edge_transform_and_lower_to_qnn(
        convert_pt2e(observed), (sample,), options, generate_etrecord=True
    ).to_executorch()

    folder.mkdir(parents=True, exist_ok=True)
    (folder / "model.pte").write_bytes(program.buffer)
    program.get_etrecord().save(str(folder / "etrecord.bin"))
    running = Runtime.get().load_program(
        folder / "model.pte", enable_etdump=True, debug_buffer_size=1 << 20
    )
    running.load_method("forward").execute([sample])
    running.write_etdump_result_to_file(str(folder / "etdump.etdp"), str(folder / "debug.bin"))


if __name__ == "__main__":
    leave_files(Path(sys.argv[1]))
