"""Prints whether each rewrite of the worker changes a graph, and whether it keeps the outputs."""

import torch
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


torch.manual_seed(0)
image, steps = torch.randn(1, 2, 4, 6), torch.randn(3, 2, 4)
for mode in ("replicate", "circular", "reflect"):
    padding = Function(lambda x, mode=mode: nn.functional.pad(x, (3, 1, 0, 2), mode))
    check(mode, rewrites("pad"), padding, image)
for name, layer in {
    "lstm": nn.LSTM(4, 5, 2, bidirectional=True),
    "gru": nn.GRU(4, 5, batch_first=True),
    "rnn_relu": nn.RNN(4, 5, nonlinearity="relu"),
}.items():
    check(name, rewrites(name), Function(lambda part, x: part(x)[0], layer), steps)
check("stack", rewrites("stack"), Function(lambda x: torch.stack([x, -x], -1)), image)
matrix, offset = torch.randn(6, 5), torch.randn(5)
check("addmm", rewrites("addmm"), Function(lambda x: torch.addmm(offset, x, matrix)), image[0, 0])
check("constants", fold_constants.fold_constants, Function(written_in_place), image[0, 0])
twice = Function(lambda part, x: part(part(x)), nn.Linear(6, 6))
check("biases", fit_biases.separate_biases, twice, image)
