"""ExecuTorch's quantizer, and PyTorch's ways to prepare a model with it."""

import contextlib
import dataclasses
import functools
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

import torch
from executorch.backends.qualcomm.export_utils import make_quantizer
from executorch.backends.qualcomm.quantizer.quantizer import ModuleQConfig, QuantDtype
from torch.fx import GraphModule, Node
from torchao.quantization import pt2e
from torchao.quantization.pt2e import qat_utils, quantize_pt2e

from . import upstream


@dataclasses.dataclass(frozen=True)
class Settings:
    """What may differ from module to module."""

    precision: str
    per_channel_conv: bool
    per_channel_linear: bool
    per_channel_embedding: bool
    observer: str
    symmetric: bool
    block_size: int | None


def quantizer(
    whole: Settings,
    parts: list[tuple[Callable[[Node], bool], Settings]],
    annotations: list[Any],
    training: bool,
    backend: str,
    soc: str,
) -> Any:
    def observer(settings: Settings) -> Any:
        """ExecuTorch trains with a moving average alone."""
        return pt2e.MovingAverageMinMaxObserver if training else getattr(pt2e, settings.observer)

    def config(settings: Settings) -> Any:
        return ModuleQConfig(
            QuantDtype[f"use_{settings.precision}"],
            is_qat=training,
            is_conv_per_channel=settings.per_channel_conv,
            is_linear_per_channel=settings.per_channel_linear,
            is_embedding_per_channel=settings.per_channel_embedding,
            act_observer=observer(settings),
            act_symmetric=settings.symmetric,
        )

    return make_quantizer(
        QuantDtype[f"use_{whole.precision}"],
        custom_annotations=annotations,
        per_channel_conv=whole.per_channel_conv,
        per_channel_linear=whole.per_channel_linear,
        per_channel_embedding=whole.per_channel_embedding,
        act_observer=observer(whole),
        act_symmetric=whole.symmetric,
        is_qat=training,
        submodule_qconfig_list=[(test, config(settings)) for test, settings in parts],
        backend=upstream.backend_type(backend),
        soc_model=soc,
    )


def prepare(model: GraphModule, made: Any, training: bool) -> GraphModule:
    """With observers; or, for training, with fake quantizers and with train() and eval()."""
    if not training:
        observed: GraphModule = quantize_pt2e.prepare_pt2e(model, made)
        return observed
    with only_present_convolutions("_fuse_conv_bn_qat_helper"):
        prepared: GraphModule = quantize_pt2e.prepare_qat_pt2e(model, made)
    # Training counts its batches in place, which lowering would take for state.
    for node in prepared.graph.find_nodes(op="call_function", target=torch.ops.aten.add_.Tensor):
        if "num_batches_tracked" in str(getattr(node.args[0], "target", "")):
            prepared.graph.erase_node(node)
    prepared.recompile()
    pt2e.allow_exported_model_train_eval(prepared)
    prepared.eval()
    return prepared


def convert(prepared: GraphModule) -> GraphModule:
    """With its constants still in float, and each followed by its quantize."""
    with only_present_convolutions("_fold_conv_bn_qat_helper"):
        converted: GraphModule = quantize_pt2e.convert_pt2e(prepared, fold_quantize=False)
    return converted


@contextlib.contextmanager
def only_present_convolutions(name: str) -> Iterator[None]:
    """PyTorch exports dozens of patterns for each of four convolutions, which takes seconds."""
    helper = getattr(qat_utils, name)

    def if_present(model: GraphModule, convolution: Any, *args: Any, **kwargs: Any) -> Any:
        op = f"aten.{convolution.__name__}."
        present = any(upstream.operator_name(node).startswith(op) for node in model.graph.nodes)
        return helper(model, convolution, *args, **kwargs) if present else model

    with mock.patch.object(qat_utils, name, if_present):
        yield


@contextlib.contextmanager
def without_rounding(prepared: GraphModule, see: Callable[[Any, Any], None]) -> Iterator[None]:
    """A trained model in float. `see` gets each observer, and what passes it."""

    def passing(observer: Any, tensor: torch.Tensor) -> torch.Tensor:
        see(observer, tensor)
        return tensor

    with contextlib.ExitStack() as patches:
        for module in prepared.modules():
            if isinstance(module, pt2e.FakeQuantizeBase):
                forward = functools.partial(passing, module.activation_post_process)
                patches.enter_context(mock.patch.object(module, "forward", forward))
        yield
