"""AIMET's equalization and AdaRound on one pretrained model. It runs in AIMET's own environment.

Arguments: the model's name, the weights' bits, and the iterations for each layer.
It writes result.json, and the evaluation samples' outputs as float.npz, nearest.npz and tuned.npz.
"""

import copy
import json
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
import pretrained
import torch
from aimet_torch import QuantizationSimModel
from aimet_torch.adaround.adaround_weight import Adaround, AdaroundParameters
from aimet_torch.common.defs import QuantScheme
from aimet_torch.cross_layer_equalization import equalize_model
from aimet_torch.nn import QuantizationMixin
from torch import nn
from transformers.models.dinov2.modeling_dinov2 import Dinov2LayerScale

CONFIG = "htp_v81"
SCHEMES = (QuantScheme.post_training_tf_enhanced, QuantScheme.min_max)
WEIGHTED = (nn.Linear, nn.modules.conv._ConvNd)


class Traceable(nn.Module):
    """AIMET traces a model, which therefore has to return a tuple."""

    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, pixels: torch.Tensor) -> tuple[torch.Tensor, ...]:
        result = self.model(pixels)
        return (result,) if isinstance(result, torch.Tensor) else tuple(result.values())


def batch(samples: list[Any]) -> torch.Tensor:
    return torch.cat([one if torch.is_tensor(one) else one["pixel_values"] for one in samples])


def outputs(model: nn.Module, pixels: torch.Tensor) -> list[Any]:
    with torch.no_grad():
        return [output.contiguous().numpy() for output in model(pixels)]


def simulate(model: nn.Module, example: torch.Tensor, bits: int, scheme: Any) -> Any:
    """Only the weights of linears and convolutions are quantized."""
    sim = QuantizationSimModel(
        model, example, quant_scheme=scheme, default_param_bw=bits, config_file=CONFIG
    )
    for module in sim.qmodules():
        for quantizers in (module.input_quantizers, module.output_quantizers):
            for index in range(len(quantizers)):
                quantizers[index] = None
        for name in list(module.param_quantizers):
            if name != "weight" or not isinstance(module, WEIGHTED):
                module.param_quantizers[name] = None
    return sim


def nearest(model: nn.Module, example: torch.Tensor, bits: int, scheme: Any) -> Any:
    sim = simulate(model, example, bits, scheme)
    sim.compute_encodings(lambda simulated: simulated(example))
    return sim.model


def is_adarounded(layer: Any, before: Any, bits: int) -> bool:
    """Whether AdaRound moved some of its codes, on the symmetric steps of each channel."""
    own, plain = (one.param_quantizers["weight"] for one in (layer, before))
    return bool(
        own is not None
        and (own.bitwidth, own.symmetric, own.shape[0]) == (bits, True, len(layer.weight))
        and torch.allclose(own.get_scale(), plain.get_scale())
        and not torch.equal(own(layer.weight), own(before.weight))
    )


def main(name: str, bits: int, iterations: int) -> None:
    torch.manual_seed(0)
    QuantizationMixin.ignore(Dinov2LayerScale)
    stock, *samples = getattr(pretrained, name)()
    original, (calibration, evaluation) = Traceable(stock).eval(), map(batch, samples)
    model, example = copy.deepcopy(original), calibration[:1]

    start = time.perf_counter()
    equalize_model(model, dummy_input=example)
    seconds = time.perf_counter() - start

    # AIMET gets the scheme that suits the model, and is not charged for the choice.
    plain = {scheme: nearest(model, example, bits, scheme) for scheme in SCHEMES}
    exact = outputs(original, calibration)[0]
    scheme = min(SCHEMES, key=lambda s: np.square(outputs(plain[s], calibration)[0] - exact).sum())

    start = time.perf_counter()
    batches = list(calibration.split(4))
    rounded = Adaround.apply_adaround(
        model,
        example,
        AdaroundParameters(batches, len(batches), default_num_iterations=iterations),
        path=".",
        filename_prefix="adaround",
        default_param_bw=bits,
        ignore_quant_ops_list=[one for one in model.modules() if isinstance(one, nn.LayerNorm)],
        default_quant_scheme=scheme,
        default_config_file=CONFIG,
    )
    # The weights that it returns still lie between the codes, until its encodings round them.
    sim = simulate(rounded, example, bits, scheme)
    sim.load_encodings("adaround.encodings", strict=False, allow_overwrite=False)
    seconds += time.perf_counter() - start

    for side, one in {"float": original, "nearest": plain[scheme], "tuned": sim.model}.items():
        np.savez(side, *outputs(one, evaluation))
    layers = {
        path: is_adarounded(sim.model.get_submodule(path), plain[scheme].get_submodule(path), bits)
        for path, layer in original.named_modules()
        if isinstance(layer, WEIGHTED)
    }
    result = {"seconds": seconds, "scheme": scheme.name, "adarounded": layers}
    Path("result.json").write_text(json.dumps(result | {"threads": torch.get_num_threads()}))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]))
