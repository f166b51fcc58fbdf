"""Prints, for each way from one layer to the next, whether equalize changes it, and how exactly."""

import torch
from layerscope_worker import upstream
from models import Function
from torch import nn
from torch.nn import functional

upstream.prepare()

from layerscope_worker.transforms import equalize  # noqa: E402
from layerscope_worker.upstream import qnn_quantizer  # noqa: E402


def check(name, between, first=None, second=None, shape=(2, 8, 6, 6)):
    first, second = first or nn.Conv2d(8, 8, 1), second or nn.Conv2d(8, 8, 1)
    gains = torch.logspace(-1.5, 1.5, 8)
    first.weight.data = (first.weight.data.movedim(0, -1) * gains).movedim(-1, 0).contiguous()
    second.weight.data.movedim(0 if "transposed" in name else 1, -1).div_(gains)
    model = Function(lambda one, other, x: between(one(x), other), first, second).eval()
    x = torch.randn(shape)
    expected = model(x)
    quantizer = qnn_quantizer.quantizer(qnn_quantizer.arguments({"precision": "8a8w"}), [], [])
    prepared = qnn_quantizer.prepare(torch.export.export(model, (x,)).module(), quantizer, False)
    equalize.equalize(prepared, [(x,)])
    error = ((prepared(x) - expected).norm() / expected.norm()).item()
    changed = "equalized" in prepared.code
    print(name, "changed" if changed else "kept", "exact" if error < 1e-5 else error)


torch.manual_seed(0)
linear = nn.Linear
check("relu", lambda x, after: after(x.relu_()))
check("pad", lambda x, after: after(functional.pad(x, (1, 1))))
check("gate", lambda x, after: after(x * torch.ones(2, 8, 6, 6).cumsum(1)))
check("pooled", lambda x, after: after(functional.avg_pool2d(x, 6).flatten(1)), second=linear(8, 8))
check("permuted", lambda x, after: after(x.permute(0, 2, 3, 1)), second=linear(8, 8))
check("transposed", lambda x, after: after(x), second=nn.ConvTranspose2d(8, 4, 2, groups=2))
check("group_norm", lambda x, after: after(x), first=nn.GroupNorm(2, 8))
check("rms_norm", lambda x, after: after(x), nn.RMSNorm(8), linear(8, 8), (9, 8))
check("gelu", lambda x, after: after(functional.gelu(x)))
check("relu6", lambda x, after: after(functional.relu6(x)))
check("residual", lambda x, after: after(x) + x)
check("squared", lambda x, after: after(x * x.relu()))
check("filled", lambda x, after: after(functional.pad(x, (1, 1), value=1)))
check("other_axis", lambda x, after: after(x), second=linear(8, 8), shape=(2, 8, 8, 8))
check("mixed_axes", lambda x, after: after(x.reshape(8, 2, 6, 6).transpose(0, 1)))
check("read_twice", lambda x, after: after(after(x)))
