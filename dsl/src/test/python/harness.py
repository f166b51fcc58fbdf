"""Models, and users' own code, for the options that ExecuTorch's test harness has."""

from collections import OrderedDict
from unittest import mock

import torch
from executorch.backends.qualcomm.builders.node_visitor_manager import _node_visitor_dict
from executorch.backends.qualcomm.quantizer.qconfig import get_16a8w_qnn_ptq_config
from executorch.backends.qualcomm.quantizer.quantizer import QuantDtype
from executorch.exir.dialects._ops import ops
from executorch.exir.pass_base import ExportPass
from models import Function, Small
from torch import nn


class Wide(nn.Module):
    """Wide enough for blocks, but for its head."""

    def __init__(self):
        super().__init__()
        self.conv = nn.Conv2d(64, 64, 1)
        self.linear = nn.Linear(64, 24, bias=False)
        self.head = nn.Linear(24, 8)
        self.conv.weight.data[:, :32] /= 5

    def forward(self, x):
        return self.head(self.linear(self.conv(x).relu().flatten(2).transpose(1, 2)).sigmoid())


def wide():
    return Wide(), [torch.randn(1, 64, 4, 4)]


def projection():
    return nn.Linear(64, 16), [torch.randn(8, 64)]


def forgetful():
    """QNN loses a bias only now and then, so here the builder withholds that of `forgets`."""
    builder = _node_visitor_dict["aten.linear.default"]
    define = builder.define_node

    def without_bias(visitor, node, wrappers):
        marked = node.meta.get("custom", {}).get("layerscope_module") == "forgets"
        with mock.patch.object(node, "_args", node.args[:2] if marked else node.args):
            return define(visitor, node, wrappers)

    builder.define_node = without_bias
    return nn.Sequential(OrderedDict(forgets=nn.Linear(64, 16))), [torch.randn(8, 64)]


class Tagger(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding = nn.Embedding(10, 8)
        self.mix, self.gate, self.head = nn.Linear(8, 8), nn.Sigmoid(), nn.Linear(8, 8)
        self.embedding.weight.data *= torch.logspace(-2, 0, 10)[:, None]

    def forward(self, ids):
        return self.head(self.gate(self.mix(self.embedding(ids)))).tanh()


def tagger():
    return Tagger(), [torch.arange(10).reshape(1, 10).int()]


def normed():
    model = Small().eval()
    model.norm.running_mean.normal_(std=0.2)
    model.norm.running_var.uniform_(0.5, 2)
    return model, [torch.randn(8, 3, 10, 8) for _ in range(2)]


def fit(model, samples):
    """Trains towards outputs of 1."""
    optimizer = torch.optim.SGD(model.parameters(), lr=0.2)
    for step in range(12):
        loss = (model(*samples[step % len(samples)])[0] - 1).square().mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        yield loss


def widen_linear(module):
    for node in module.graph.find_nodes(op="call_function", target=torch.ops.aten.linear.default):
        annotation, wide = node.meta["quantization_annotation"], get_16a8w_qnn_ptq_config()
        annotation.input_qspec_map[node.args[0]] = wide.input_activation
        annotation.output_qspec = wide.output_activation


def with_symmetric_activations(quantizer):
    quantizer.set_default_quant_config(QuantDtype.use_8a8w, act_symmetric=True)
    return quantizer


def no_quantizer(quantizer):
    return 5


def with_fallbacks():
    """ExecuTorch has no builder for lgamma, and QNN takes no 6 axes."""

    def forward(first, second, x):
        y = second(torch.lgamma(first(x).sigmoid()))
        return y.reshape(1, 2, 2, 2, 2, 2).sigmoid().reshape(4, 8)

    return Function(forward, nn.Linear(8, 8), nn.Linear(8, 8)), [torch.randn(4, 8)]


def split_bias():
    """The bias is computed, so QNN converts it to 32 bits, which its dump cuts short."""

    def forward(linear, x):
        weights, biases = linear.weight.split(8), linear.bias.split(8)
        return nn.functional.linear(x, weights[1], biases[1]) + torch.rand_like(x[:, :8])

    return Function(forward, nn.Linear(16, 16)), [torch.randn(8, 16)]


def tanh_after_a_linear():
    """At 16 bits the emulator gets this tanh wrong, though not the same one alone."""
    return nn.Sequential(nn.Linear(64, 64), nn.Tanh()), [torch.randn(16, 64)]


def unbound():
    """The compiler returns the last row as it came in, with no rounding."""
    return Function(torch.unbind), [torch.randn(3, 3), 2 * torch.randn(3, 3)]


def lowest_mask():
    mask = torch.zeros(8, 8).masked_fill(torch.ones(8, 8).triu(1).bool(), torch.finfo().min)
    return Function(lambda x, mask: (x + mask).softmax(-1)), [(torch.randn(8, 8), mask)]


def above_zero():
    return Function(lambda x: (x > 0, x.sigmoid())), [torch.tensor([[-2.0, 1e-4, 2.0]])]


def sum_of_two():
    return Function(torch.add), [(torch.rand(1, 2, 3, 8), torch.rand(1, 2, 3, 8))]


def scaled_sum():
    """It takes a scalar, and returns one."""
    return Function(lambda x, by: (x * by).sum()), [(torch.rand(1, 8), torch.rand(()))]


class Staged(nn.Module):
    """Has a decomposition, two results of one operator, work in place, and an idle cast."""

    def __init__(self):
        super().__init__()
        self.conv, self.norm, self.linear = nn.Conv2d(1, 2, 2), nn.BatchNorm2d(2), nn.Linear(8, 6)
        self.act = nn.Tanh()
        self.norm.running_mean.fill_(0.3)

    def forward(self, x):
        x = self.norm(self.conv(x)).flatten(1)
        x = self.act(self.linear(x).to(torch.float32))
        left, right = (x * 2).add_(1).split(3, 1)
        return left.sigmoid() / (right.abs() + 1)


def staged():
    return Staged().eval(), [torch.arange(9.0).reshape(1, 1, 3, 3) / 9]


class TwoFaced(nn.Module):
    def forward(self, x):
        return x.relu() if torch.compiler.is_exporting() else x.tanh()


def two_faced():
    model, samples = staged()
    model.act = TwoFaced()
    return model, samples


class Saturate(ExportPass):
    """A pass with a fault: it puts sigmoid in the place of tanh, if it is `broken`."""

    def __init__(self, broken=False):
        super().__init__()
        self.broken = broken

    def call_operator(self, op, args, kwargs, meta):
        wrong = self.broken and op == ops.edge.aten.tanh.default
        return super().call_operator(
            ops.edge.aten.sigmoid.default if wrong else op, args, kwargs, meta
        )
