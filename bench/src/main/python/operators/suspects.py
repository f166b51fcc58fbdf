"""Cases beyond ExecuTorch's tests that the emulator gets wrong or was suspected to."""

import torch
from torch import nn

Case = tuple[nn.Module, tuple[torch.Tensor, ...]]


class Log(nn.Module):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x.log()


def ramp(low: float, high: float) -> tuple[torch.Tensor]:
    return (torch.linspace(low, high, 2048).reshape(1, 32, 64),)


def cases() -> dict[str, Case]:
    torch.manual_seed(8)
    found: dict[str, Case] = {}
    for low, high in ((0.5, 4), (0.5, 8), (1, 50), (0.05, 6), (0.001, 300)):
        found[f"log-{low}-to-{high}"] = Log(), ramp(low, high)
    layers = (layer for _ in range(6) for layer in (nn.Linear(64, 64), nn.Tanh()))
    found["tanh-mlp"] = nn.Sequential(*layers), (torch.randn(16, 64),)
    found["conv1d-kernel-64"] = nn.Conv1d(1, 16, 64, stride=32), (torch.randn(1, 1, 4096),)
    for kernel in (4, 8):
        found[f"avg-pool-{kernel}"] = nn.AvgPool2d(kernel), (torch.randn(1, 8, 16, 16),)
    found["depthwise"] = nn.Conv2d(32, 32, 3, padding=1, groups=32), (torch.randn(1, 32, 16, 16),)
    return found
