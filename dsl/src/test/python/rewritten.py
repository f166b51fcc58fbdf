"""Prints whether each rewrite of the worker changes a graph, and whether it keeps the outputs."""

import torch
from layerscope_worker.exact_forms import exact_forms
from layerscope_worker.transforms import fit_biases, fold_constants, rewritten_ops
from models import Function
from torch import nn


def check(name, rewrite, model, *inputs):
    module = torch.export.export(model.eval(), inputs).module()
    before = module.code
    rewrite(module)
    error = (module(*inputs) - model(*inputs)).abs().max().item()
    print(name, "changed" if module.code != before else "kept", "exact" if error < 1e-5 else error)


def rewrites(*ops):
    return lambda module: rewritten_ops.rewrite_ops(module, ops)


def written_in_place(x):
    total = torch.zeros(4, 6)
    total[1:] += x[1:]
    return total * torch.arange(6.0).exp()


def changed_through_a_view(x):
    twice = x * 2
    twice[:, 0].abs_()
    return twice


torch.manual_seed(0)
image, steps = torch.randn(1, 2, 4, 6), torch.randn(3, 2, 4)
for mode in ("replicate", "circular", "reflect"):
    padding = Function(lambda x, mode=mode: nn.functional.pad(x, (3, 1, 0, 2), mode))
    check(mode, rewrites("pad"), padding, image)
    cropping = Function(lambda x, mode=mode: nn.functional.pad(x, (3, -1, -1, 2), mode))
    check(mode, rewrites("pad"), cropping, image)
for name, cell in {
    "lstm_cell": nn.LSTMCell(4, 5),
    "gru_cell": nn.GRUCell(4, 5),
    "rnn_tanh_cell": nn.RNNCell(4, 5, bias=False),
    "rnn_relu_cell": nn.RNNCell(4, 5, nonlinearity="relu"),
}.items():
    check(name, rewrites(name), Function(lambda part, x: part(x[1], part(x[0]))[0], cell), steps)
for name, layer in {
    "lstm": nn.LSTM(4, 5, 2, bidirectional=True),
    "gru": nn.GRU(4, 5, batch_first=True),
    "rnn_relu": nn.RNN(4, 5, nonlinearity="relu"),
}.items():
    check(name, rewrites(name), Function(lambda part, x: part(x)[0], layer), steps)
check("stack", rewrites("stack"), Function(lambda x: torch.stack([x, -x], -1)), image)
volume = torch.randn(2, 4, 3, 5)
stored = nn.InstanceNorm2d(4, affine=True, track_running_stats=True)
stored(volume)
for name, function in [
    ("abs", torch.abs),
    ("neg", torch.neg),
    ("rsqrt", lambda x: torch.rsqrt(x * x + 1)),
    ("elu", nn.ELU(0.7)),
    ("elu", lambda x: nn.functional.elu(x.exp().sub_(2), inplace=True)),
    ("softplus", lambda x: nn.functional.softplus(x * 30, 2) / 30),
    ("mish", nn.Mish()),
    ("var", lambda x: x.var((1, 3), correction=2) + x.var(unbiased=False)),
    ("std", lambda x: x.std(-1, keepdim=True) + x.std(2, False, True) + x.std()),
    ("max_pool1d", lambda x: nn.functional.max_pool1d(x[0], 2, ceil_mode=True)),
    ("max_pool1d", lambda x: nn.functional.max_pool1d(x[0, 0], 3, 1, 1, 2)),
    ("upsample_nearest1d", lambda x: nn.functional.interpolate(x[0], scale_factor=2.5)),
    ("upsample_linear1d", lambda x: nn.functional.interpolate(x[0], 8, mode="linear")),
    ("linalg_vector_norm", lambda x: torch.linalg.vector_norm(x, torch.inf, 1)),
    ("linalg_vector_norm", lambda x: torch.linalg.vector_norm(x, 3, -1)),
    ("channel_shuffle", nn.ChannelShuffle(2)),
    ("expand", lambda x: x[:, :1].expand(3, -1, 4, -1, 5)),
    ("expand_as", lambda x: x[0, :, :1].expand_as(x)),
    ("repeat", lambda x: x.repeat(2, 1, 2, 1, 3)),
    ("unbind", lambda x: x.unbind(-2)[2]),
    ("linalg_vector_norm", lambda x: torch.linalg.vector_norm(x, dim=(1, 2), keepdim=True)),
    ("linalg_vector_norm", lambda x: torch.linalg.vector_norm(x / 64, 1)),
    ("group_norm", nn.GroupNorm(2, 4, 0.1)),
    ("group_norm", nn.GroupNorm(1, 4, affine=False)),
    ("instance_norm", nn.InstanceNorm2d(4, affine=True)),
    ("instance_norm", stored),
]:
    parts = [function] if isinstance(function, nn.Module) else []
    model = Function((lambda part, x: part(x)) if parts else function, *parts)
    for parameter in model.parameters():
        nn.init.uniform_(parameter, 0.5, 1.5)
    check(name, rewrites(name), model, volume)
check("through a view", rewrites("abs"), Function(changed_through_a_view), image)
matrix, offset = torch.randn(6, 5), torch.randn(5)
check("addmm", rewrites("addmm"), Function(lambda x: torch.addmm(offset, x, matrix)), image[0, 0])
check("constants", fold_constants.fold_constants, Function(written_in_place), image[0, 0])
twice = Function(lambda part, x: part(part(x)), nn.Linear(6, 6))
check("biases", fit_biases.separate_biases, twice, image)
print(*(f"form of {op}" for op in exact_forms()), sep="\n")
