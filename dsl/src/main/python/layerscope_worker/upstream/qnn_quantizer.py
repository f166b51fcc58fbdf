"""ExecuTorch's quantizer, and PyTorch's ways to prepare a model with it."""

import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

import torch
from executorch.backends.qualcomm.export_utils import make_quantizer
from executorch.backends.qualcomm.quantizer.quantizer import ModuleQConfig, QuantDtype
from torch.ao.quantization.fx import utils as fx_utils
from torch.fx import GraphModule, Node
from torchao import utils as torchao_utils
from torchao.quantization import pt2e
from torchao.quantization.pt2e import qat_utils, quantize_pt2e

from .. import upstream
from ..requests import Recipe
from ..versions import has_speed_patches

# The options of a recipe that are arguments of the quantizer. Each has its name in make_quantizer,
# its name in ModuleQConfig, and its default.
ARGUMENTS: dict[str, tuple[str, str, Any]] = {
    "perChannelConv": ("per_channel_conv", "is_conv_per_channel", True),
    "perChannelLinear": ("per_channel_linear", "is_linear_per_channel", False),
    "perChannelEmbedding": ("per_channel_embedding", "is_embedding_per_channel", False),
    "observer": ("act_observer", "act_observer", "MOVING_AVERAGE"),
    "symmetric": ("act_symmetric", "act_symmetric", False),
}
OBSERVERS = {
    "MOVING_AVERAGE": pt2e.MovingAverageMinMaxObserver,
    "MIN_MAX": pt2e.MinMaxObserver,
    "HISTOGRAM": pt2e.HistogramObserver,
}


def arguments(recipe: Recipe, part: Recipe | None = None) -> dict[str, Any]:
    """Those of make_quantizer or, for a part, of its ModuleQConfig. The recipe fills any gaps."""
    chosen = recipe | (part or {})
    found = {"quant_dtype": QuantDtype[f"use_{chosen['precision']}"]}
    for key, (in_whole, in_part, default) in ARGUMENTS.items():
        found[in_part if part else in_whole] = chosen.get(key, default)
    if "training" in recipe:  # ExecuTorch trains with a moving average alone.
        found |= {"is_qat": True, "act_observer": "MOVING_AVERAGE"}
    return found | {"act_observer": OBSERVERS[found["act_observer"]]}


def quantizer(
    whole: dict[str, Any],
    parts: list[tuple[Callable[[Node], bool], dict[str, Any]]],
    annotations: list[Any],
) -> Any:
    configs = [(test, ModuleQConfig(**own)) for test, own in parts]
    return make_quantizer(**whole, custom_annotations=annotations, submodule_qconfig_list=configs)


def annotate_sorted_values(model: GraphModule) -> None:
    """LPAI's rules let the values of a topk or a sort share an encoding that they never give it."""
    key = "quantization_annotation"
    annotations = [node.meta[key] for node in model.graph.nodes if key in node.meta]
    own = [one.output_qspec for one in annotations if hasattr(one.output_qspec, "dtype")]
    for annotation in annotations:
        shared = getattr(annotation.output_qspec, "edge_or_node", None)
        if isinstance(shared, Node) and key not in shared.meta:
            annotation.output_qspec = own[0] if own else None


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
    # These two caches would keep every module that was ever quantized, with its weights.
    fx_utils.assert_and_get_unique_device.cache_clear()
    torchao_utils._assert_and_get_unique_device.cache_clear()
    return converted


@contextlib.contextmanager
def only_present_convolutions(name: str) -> Iterator[None]:
    """PyTorch exports dozens of patterns for each of four convolutions, which takes seconds."""
    helper = getattr(qat_utils, name)

    def if_present(model: GraphModule, convolution: Any, *args: Any, **kwargs: Any) -> Any:
        op = f"aten.{convolution.__name__}."
        present = any(upstream.operator_name(node).startswith(op) for node in model.graph.nodes)
        return helper(model, convolution, *args, **kwargs) if present else model

    with mock.patch.object(qat_utils, name, if_present if has_speed_patches() else helper):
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
