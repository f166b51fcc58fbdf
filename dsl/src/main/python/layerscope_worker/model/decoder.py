"""A causal model of the transformers library, as the two methods that a phone runs.

Both methods return only the new rows of the cache. The host writes those into the cache, which is
an input of `decode`, and it makes the mask.
"""

import dataclasses
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AttentionInterface
from transformers.activations import NewGELUActivation
from transformers.pytorch_utils import Conv1D

ATTENTION = "layerscope"


@dataclasses.dataclass
class Cache:
    """What one call attends to. Keys are held transposed, as the product needs them."""

    mask: Tensor
    keys: list[Tensor]  # of the earlier tokens, for each block
    values: list[Tensor]
    new_keys: list[Tensor] = dataclasses.field(default_factory=list)
    new_values: list[Tensor] = dataclasses.field(default_factory=list)
    scores: list[Tensor] = dataclasses.field(default_factory=list)


# The cache of the call that is running. Not every model hands its keyword arguments down.
running: list[Cache] = []


def attention(
    _: nn.Module, query: Tensor, key: Tensor, value: Tensor, *unused: Any, **options: Any
) -> tuple[Tensor, None]:
    """Takes the place of the library's attention, whose cache and masks do not suit an NPU."""
    cache, (_batch, heads, tokens, width) = running[-1], query.shape
    block, key = len(cache.new_keys), key.transpose(2, 3)
    cache.new_keys.append(key)
    cache.new_values.append(value)
    if cache.keys:
        key = torch.cat([cache.keys[block], key], 3)
        value = torch.cat([cache.values[block], value], 2)
    # Heads that share their keys become further rows of one product, so no key is repeated.
    grouped = query.reshape(1, key.shape[1], -1, width) if heads > key.shape[1] else query
    scores = grouped @ key * (options.get("scaling") or width**-0.5)
    if cap := options.get("softcap"):
        scores = torch.tanh(scores / cap) * cap
    cache.scores.append(scores)
    groups = 1 if tokens == 1 else grouped.shape[2] // cache.mask.shape[2]
    mask = cache.mask.repeat(1, 1, groups, 1) if groups > 1 else cache.mask
    mixed = torch.softmax(scores + mask, -1) @ value
    return mixed.reshape(1, heads, tokens, -1).transpose(1, 2), None


AttentionInterface.register(ATTENTION, attention)


class RotaryTables(nn.Module):
    """Looks up the rotary embedding's cosines and sines. Quantized angles would be too coarse."""

    def __init__(self, rotary: nn.Module, context: int) -> None:
        super().__init__()
        self.tables = nn.ModuleDict()
        self.compute = lambda *kind: rotary(torch.zeros(1), torch.arange(context)[None], *kind)

    def forward(self, _: Tensor, position_ids: Tensor, *kind: str) -> tuple[Tensor, ...]:
        """Some models have a `kind` of embedding for each kind of block."""
        name = "_".join(["positions", *kind])
        if name not in self.tables:
            tables = (nn.Embedding.from_pretrained(one[0]) for one in self.compute(*kind))
            self.tables[name] = nn.ModuleList(tables)
        return tuple(table(position_ids) for table in self.tables[name].children())


def for_the_npu(module: nn.Module, context: int) -> nn.Module:
    """The module, or one with the same results whose operators QNN quantizes better."""
    if type(module).__name__.endswith("RotaryEmbedding"):
        return RotaryTables(module, context)
    if isinstance(module, NewGELUActivation):
        return nn.GELU(approximate="tanh")
    if isinstance(module, Conv1D):
        linear = nn.Linear(module.nx, module.nf, device="meta")
        linear.weight, linear.bias = nn.Parameter(module.weight.T.contiguous()), module.bias
        return linear
    return module


def causal(tokens: int, hidden: float) -> Tensor:
    """A mask that adds `hidden` to the score of each later token."""
    return torch.full((1, 1, tokens, tokens), hidden).triu(1)


class Decoder(nn.Module):
    """`prefill` takes the first `prompt` tokens, and `decode` each further one up to `context`."""

    positions: Tensor
    causal_mask: Tensor

    def __init__(self, net: Any, context: int, prompt: int) -> None:
        super().__init__()
        for path, module in list(net.named_modules())[1:]:
            net.set_submodule(path, for_the_npu(module, context))
            if hasattr(module, "config"):
                module.config._attn_implementation = ATTENTION
        # As children of this module, the model's own keep their paths.
        for name, child in net.named_children():
            self.add_module(name, child)
        self.whole_model = net.forward
        self.register_buffer("positions", torch.arange(prompt, dtype=torch.int32)[None])
        self.register_buffer("causal_mask", causal(prompt, torch.finfo().min))

    def attend(self, tokens: Tensor, positions: Tensor, cache: Cache) -> tuple[Tensor, ...]:
        running.append(cache)
        try:
            result = self.whole_model(input_ids=tokens, position_ids=positions, use_cache=False)
        finally:
            running.pop()
        return result.logits, *cache.new_keys, *cache.new_values

    def prefill(self, tokens: Tensor) -> tuple[Tensor, ...]:
        return self.attend(tokens, self.positions, Cache(self.causal_mask, [], []))

    def decode(
        self, token: Tensor, position: Tensor, mask: Tensor, keys: list[Any], values: list[Any]
    ) -> tuple[Tensor, ...]:
        return self.attend(token, position, Cache(mask, keys, values))
