"""Small models with one fault each, as people write them."""

import torch
from models import Function
from torch import nn


def repeated(*shape, count=3):
    """The same sample again and again, so that no observer clips it."""
    return [torch.randn(shape)] * count


class Head(nn.Module):
    def __init__(self):
        super().__init__()
        self.query, self.key, self.value = (nn.Linear(16, 16, bias=False) for _ in range(3))
        for weight in self.parameters():
            nn.init.normal_(weight, std=0.15)

    def forward(self, x, mask):
        return (self.query(x) @ self.key(x).transpose(1, 2) + mask).softmax(-1) @ self.value(x)


def causal():
    return torch.full((24, 24), float("-inf")).triu(1)


class Causal(nn.Module):
    def __init__(self):
        super().__init__()
        self.heads = nn.ModuleList([Head(), Head()])
        self.register_buffer("mask", causal())

    def forward(self, x):
        for head in self.heads:
            x = 2 * head(x, self.mask)
        return x


def mask_in_a_buffer():
    return Causal(), repeated(1, 24, 16)


def mask_in_the_input():
    return Head(), [(torch.randn(1, 24, 16), causal().clamp(min=-1e6))]


def detector():
    """Boxes up to 640 and scores up to 1, in one output."""

    def forward(boxes, scores, x):
        return torch.cat([boxes(x).sigmoid() * 640, scores(x).sigmoid()], 1)

    return Function(forward, nn.Conv2d(4, 4, 1), nn.Conv2d(4, 3, 1)), repeated(1, 4, 8, 8)


def depthwise():
    conv = nn.Conv2d(8, 8, 3, groups=8, bias=False)
    conv.weight.data *= torch.logspace(-3.5, 0, 8).reshape(8, 1, 1, 1)
    return conv, repeated(1, 8, 12, 12)


def dead_channel():
    model = nn.Sequential(nn.Conv2d(4, 8, 3), nn.ReLU(), nn.Conv2d(8, 4, 1))
    model[0].weight.data[3] *= 1e-5
    model[0].bias.data[3] = 5
    return model, repeated(1, 4, 12, 12)


def silent_channel():
    """Its bias passes 32 bits only with 16-bit activations, and the ReLU hides that."""
    model = nn.Sequential(nn.Conv2d(4, 8, 3), nn.ReLU(), nn.Conv2d(8, 4, 1))
    model[0].weight.data[3] *= 1e-3
    model[0].bias.data[3] = -5
    return model, repeated(1, 4, 12, 12)


def pruned_channel():
    """Channel 3 keeps a small bias and channel 5 none. No ReLU hides what they give."""
    model = nn.Sequential(nn.Conv2d(4, 8, 3), nn.Conv2d(8, 4, 1))
    model[0].weight.data[[3, 5]] = 0
    model[0].bias.data[[3, 5]] = torch.tensor([1e-5, 0])
    return model, repeated(1, 4, 12, 12)


def pruned_rows():
    """Weight decay has all but removed two rows of a linear without a bias."""
    model = nn.Sequential(nn.Linear(32, 16, bias=False), nn.Linear(16, 4, bias=False))
    model[0].weight.data *= 100
    model[0].weight.data[3:5] *= 1e-9
    return model, repeated(8, 32)


def dead_linear():
    """Its weights have one scale."""
    model = nn.Sequential(nn.Linear(16, 16), nn.Linear(16, 4))
    model[0].weight.data *= 1e-5
    return model, repeated(32, 16)


def quiet_start():
    """The default observer all but keeps the range of the first sample."""
    model = nn.Sequential(nn.Linear(16, 16), nn.ReLU(), nn.Linear(16, 4))
    return model, [torch.randn(32, 16) * gain for gain in (0.2, 1, 1, 1)]


def varying_loudness():
    """Each sample is louder than all before it, and so is the one for evaluation."""
    model, (sample, *_) = nn.Linear(16, 16), repeated(32, 16)
    return model, [sample * gain for gain in (1, 1.2, 1.5, 1.8)], [sample * 3]


def massive_channel():
    """Two layers of five carry a massive channel."""
    convs = [nn.Conv1d(8, 8, 1) for _ in range(5)]
    convs[2].bias.data[0] = 100
    convs[3].weight.data[:, 0] = 0
    for conv in convs:
        conv.weight.data = torch.linalg.qr(torch.randn(8, 8))[0][..., None] * (conv.weight != 0)
    return nn.Sequential(*convs), repeated(1, 8, 64)


def sliced_concat():
    """The small slice keeps a few codes, and is cut out again."""

    def forward(wide, narrow, x):
        joined = torch.cat([wide(x) * 60, narrow(x)], -1)
        return joined[:, :16] / 60 + joined[:, 16:]

    return Function(forward, nn.Linear(16, 16), nn.Linear(16, 16)), repeated(32, 16)


def unseen_loudness():
    """The model above, with other evaluation samples."""
    model, calibration = massive_channel()
    return model, calibration, [30 * calibration[0]]


def massive_behind_a_clamp():
    """As massive_channel, with a layer that no factor passes, and two more that are sound."""
    model, samples = massive_channel()
    layers = [*model[:3], nn.Hardtanh(-200, 200), *model[3:], *massive_channel()[0][:2]]
    return nn.Sequential(*layers), samples


def large_square():
    def forward(linear, x):
        x = linear(x) * 1000
        return x / ((x * x).mean(-1, keepdim=True) + 1e-6).sqrt()

    return Function(forward, nn.Linear(16, 16)), repeated(8, 16)


def padding_mask():
    """As the transformers library makes it."""

    def forward(head, x, present):
        return head(x, (1 - present[:, None]) * -1e9)

    return Function(forward, Head()), [(torch.randn(1, 24, 16), (torch.arange(24) < 9)[None] * 1.0)]


def stock_encoder():
    return nn.TransformerEncoderLayer(32, 4, 64, batch_first=True), repeated(1, 12, 32)


def loud_before_relu():
    """The next layer does not read the loud channel."""
    model = nn.Sequential(nn.Conv2d(3, 16, 3), nn.ReLU(), nn.Conv2d(16, 8, 1))
    model[0].weight.data[3] *= 300
    model[2].weight.data[:, 3] = 0
    return model, repeated(1, 3, 16, 16)


def log_inside():
    def forward(first, second, x):
        return second(torch.log(first(x).sigmoid() * 7 + 0.5)).relu()

    return Function(forward, nn.Linear(32, 32), nn.Linear(32, 8)), repeated(64, 32)


def pool_inside():
    model = nn.Sequential(nn.Conv2d(3, 8, 3, padding=1), nn.AvgPool2d(8), nn.Conv2d(8, 4, 1))
    return model, repeated(1, 3, 32, 32)


def large_bias(part=None):
    model = nn.Sequential(part or nn.Linear(12, 12), nn.Hardtanh(-9, 9))
    model[0].bias.data[7] = 4
    return model, repeated(24, 12)


def large_bias_in_a_norm():
    return large_bias(nn.LayerNorm(12))


def one_layer_twice():
    conv = nn.Conv2d(6, 6, 1)
    nn.init.uniform_(conv.bias, 1, 2)
    return Function(lambda conv, x: conv(x) + conv(x * 10) / 10, conv), repeated(1, 6, 8, 8)


def amplified_weights():
    """The first layer carries a large offset. That is taken off, and the weights' error stays."""
    linear, offset = nn.Linear(32, 32, bias=False), 100 * torch.randn(32)
    carried = linear(offset).detach()
    model = Function(lambda linear, x: linear(x + offset) - carried, linear)
    return model, repeated(64, 32)


def many_roundings():
    terms = [torch.randn(16) / 4 for _ in range(12)]

    def forward(x):
        for term in terms:
            x = x + term
        return x

    return Function(forward), repeated(64, 16)


def faint_channel():
    conv = nn.Conv2d(4, 8, 1, bias=False)
    conv.weight.data[5] /= 400
    return conv, repeated(1, 4, 12, 12)


def two_noises():
    """Two independent branches, of which the first has steps 3 times as large as the second's."""
    parts = nn.Hardswish(), nn.Hardswish()
    model = Function(lambda a, b, x, y: 3 * a(x) + b(y), *parts)
    return model, [(torch.rand(64, 64) * 4, torch.rand(64, 64) * 4)]


def linear():
    return nn.Linear(16, 16), repeated(32, 16)


def clips_a_weight(graph):
    """An annotation, and a quantizer's bug of a new kind: the weights' range is far too small."""
    import dataclasses

    from torchao.quantization.pt2e import FixedQParamsObserver

    for node in graph.graph.find_nodes(op="call_function", target=torch.ops.aten.linear.default):
        specs, weight = node.meta["quantization_annotation"].input_qspec_map, node.args[1]
        observer = FixedQParamsObserver.with_args(
            scale=5e-4, zero_point=0, dtype=torch.int8, quant_min=-127, quant_max=127
        )
        specs[weight] = dataclasses.replace(specs[weight], observer_or_fake_quant_ctr=observer)


def masked_decay():
    """A mask in front of `exp`, as in a state-space model's scan."""
    later = torch.ones(12, 12, dtype=torch.bool).triu(1)

    def forward(x, values):
        return (-100 * (x / 100).abs()).masked_fill(later, float("-inf")).exp() @ values

    return Function(forward), [(torch.randn(1, 12, 12), torch.randn(1, 12, 8))]


def scaled_by_a_count():
    """The NPU's cast takes the integers for codes. In float, the norm would undo that."""

    def forward(linear, norm, x, present):
        return norm(linear(x) * present[:, None].float())

    parts = nn.Linear(16, 16), nn.LayerNorm(16, eps=1e-12)
    return Function(forward, *parts), [(torch.randn(24, 16), torch.ones(24).long())]


def reshapes_after_dropout():
    """The observers on the two sides of the dropout drift apart, so a reshape converts codes."""

    def forward(linear, dropout, x):
        windows = dropout(linear(x)).view(4, 2, 4, 16).view(1, 2, 2, 2, 4, 16)
        return windows.transpose(2, 3).reshape(4, 8, 16).tanh()

    (sample, *_), parts = repeated(4, 8, 16), (nn.Linear(16, 16), nn.Dropout(0))
    return Function(forward, *parts), [sample, *[3 * sample] * 6], [3 * sample]


def small_divisor():
    """The smallest divisors round to zero."""
    divisors = torch.logspace(-3, 0, 16)
    return Function(lambda x, y: (x / y).tanh()), [(torch.randn(32, 16) * divisors, divisors)]


def counts_pixels():
    """As in DETR's positions. The cast to bool keeps the code of 1.0, which is 255."""

    def forward(x, mask):
        present = nn.functional.avg_pool2d(mask, 2).bool()
        return x + present[0].float().cumsum(1)

    return Function(forward), [(torch.randn(1, 4, 4), torch.ones(1, 1, 8, 8))]


def flattens_a_mask():
    """The NPU rounds before it casts to bool, which shows only after the reshape."""
    return Function(lambda x: x.sigmoid().bool().flatten()), [torch.randn(4, 4)]


def rare_row():
    """No sample has the token with the largest value, so the observer clips that a little."""
    table = nn.Embedding(64, 16)
    table.weight.data[63, 0] = 9
    return table, [torch.arange(40)[None]] * 8


def uneven_resize():
    model = nn.Sequential(nn.Conv2d(2, 4, 1), nn.Upsample(size=(11, 7)), nn.Conv2d(4, 4, 1))
    return model, repeated(1, 2, 6, 4)


def close_classes():
    """Logits whose largest two are often closer than a step."""
    linear = nn.Linear(16, 10)
    linear.weight.data[1] = linear.weight.data[0] + 0.002 * torch.randn(16)
    linear.bias.data[:2] = 1
    samples = [torch.randn(1, 16) for _ in range(40)]
    return linear, samples, samples[:20] + [sample * 0.9 for sample in samples[20:]]


def closeness(reference, actual):
    return 1 - (reference - actual).abs().mean() / reference.abs().mean()


def every_error(reference, actual):
    return reference - actual


def two_faults():
    """The mask costs more than the concat, which comes first in the graph."""

    def forward(small, causal_heads, x):
        return torch.cat([small(x) * 0.003, x], 1), causal_heads(x)

    return Function(forward, nn.Linear(16, 16), Causal()), repeated(1, 24, 16)
