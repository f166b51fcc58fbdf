"""The bundled examples. Each is a factory like those that users write."""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

Samples = list[tuple[Tensor, ...]]


def simple() -> tuple[nn.Module, Samples]:
    from executorch.backends.qualcomm.tests.models import SimpleModel

    return SimpleModel(), [(torch.ones(1, 32, 28, 28), torch.ones(1, 32, 28, 28))]


def topk() -> tuple[nn.Module, Samples]:
    from executorch.backends.qualcomm.tests.models import TopKandIndex

    return TopKandIndex(), [(torch.randn(3, 10),)]


def one_operator() -> tuple[nn.Module, Samples]:
    """For the doctor: the least that shows whether an SDK works."""
    return nn.Conv2d(4, 4, 3), [(torch.rand(1, 4, 8, 8),)]


class HealthyOperators(nn.Module):
    """Common operators on tame values, whose own error on a device is that device's usual one."""

    def __init__(self, width: int = 16) -> None:
        super().__init__()
        self.conv = nn.Conv2d(width, width, 3, padding=1)
        self.depthwise = nn.Conv2d(width, width, 3, padding=1, groups=width)
        self.linear = nn.Linear(width, width)
        self.norm = nn.LayerNorm(width)

    def forward(self, image: Tensor, tokens: Tensor) -> tuple[Tensor, ...]:
        functional = nn.functional
        mixed = self.depthwise(torch.relu(self.conv(image))) + image
        gated = functional.hardswish(mixed) * torch.sigmoid(image)
        pooled = functional.avg_pool2d(functional.max_pool2d(gated, 2, 2), 2, 2)
        normed = self.norm(self.linear(tokens))
        scores = torch.matmul(torch.tanh(normed), tokens.transpose(1, 2))
        joined = torch.cat([functional.gelu(normed), normed - tokens], dim=1)
        return pooled, gated.mean((2, 3)), torch.softmax(scores, dim=-1), joined


def healthy_operators() -> tuple[nn.Module, Samples]:
    """For the doctor, which measures a device's profile with it."""
    samples = [(torch.randn(1, 16, 12, 12), torch.randn(1, 24, 16) / 2) for _ in range(4)]
    return HealthyOperators(), list(samples)


FRAMES, BANDS, WORDS = 49, 20, 4


class SeparableBlock(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.depthwise = nn.Conv2d(width, width, 3, padding=1, groups=width, bias=False)
        self.pointwise = nn.Conv2d(width, width, 1, bias=False)
        self.norm = nn.BatchNorm2d(width)

    def forward(self, x: Tensor) -> Tensor:
        mixed = self.pointwise(torch.relu(self.depthwise(x)))
        return torch.relu(x + self.norm(mixed))


class KeywordSpotter(nn.Module):
    """A depthwise-separable network over a spectrogram, of the size that runs on LPAI."""

    def __init__(self, width: int = 16) -> None:
        super().__init__()
        self.stem = nn.Conv2d(1, width, 5, stride=2, padding=2, bias=False)
        self.norm = nn.BatchNorm2d(width)
        self.blocks = nn.Sequential(SeparableBlock(width), SeparableBlock(width))
        self.classifier = nn.Linear(width, WORDS)

    def forward(self, spectrogram: Tensor) -> Tensor:
        x = torch.relu(self.norm(self.stem(spectrogram)))
        x = self.blocks(x).mean((2, 3))
        return torch.softmax(self.classifier(x), dim=-1)


def utterances(words: Tensor) -> Tensor:
    """Spectrograms of four made-up words in noise: a level, rising, falling and wavering tone."""
    count = len(words)
    time = torch.linspace(-1, 1, FRAMES)
    contours = torch.stack([0 * time, 6 * time, -6 * time, 3 * torch.sin(4 * math.pi * time)])
    pitch = contours[words] + BANDS / 2 + torch.randn(count, 1) * 1.5
    tone = torch.exp(-((torch.arange(BANDS) - pitch[..., None]) ** 2) / 2)
    return (2 * tone + 0.25 * torch.randn(count, FRAMES, BANDS)).clamp(0, 2)[:, None]


def train(model: nn.Module, log_chances: Callable[[Tensor], Tensor], rate: float) -> None:
    """For a moment, so that weights and ranges are those of a working model."""
    optimizer = torch.optim.Adam(model.parameters(), lr=rate)
    threads = torch.get_num_threads()
    torch.set_num_threads(1)  # Sums depend on the number of threads, and training magnifies that.
    for _ in range(60):
        words = torch.arange(16) % WORDS
        optimizer.zero_grad()
        nn.functional.nll_loss(log_chances(utterances(words)), words).backward()
        optimizer.step()
    torch.set_num_threads(threads)
    model.eval()


def keyword_spotter() -> tuple[nn.Module, Samples, Samples]:
    model = KeywordSpotter()
    train(model, lambda spectrograms: model(spectrograms).log(), 0.04)
    samples: Samples = [(x[None],) for x in utterances(torch.arange(264) % WORDS)]
    # The default observer is a slow moving average: it takes hundreds of samples to settle.
    return model, samples[:-8], samples[-8:]


CHUNK = 7


class StreamingSpotter(nn.Module):
    """Hears a few frames a call. The caller passes the recurrent layer's state back in."""

    def __init__(self, kind: type[nn.GRU | nn.LSTM], width: int = 24) -> None:
        super().__init__()
        self.front = nn.Linear(CHUNK * BANDS, width)
        self.memory = kind(width, width, batch_first=True)
        self.classifier = nn.Linear(width, WORDS)

    def forward(self, frames: Tensor, *state: Tensor) -> tuple[Tensor, ...]:
        heard = torch.relu(self.front(frames.flatten(1)))[:, None]
        remembered, new = self.memory(heard, state if len(state) > 1 else state[0])
        return self.classifier(remembered[:, 0]), *(new if len(state) > 1 else [new])

    def listen(self, spectrograms: Tensor) -> tuple[list[tuple[Any, ...]], Tensor]:
        """The steps of whole utterances, and the logits of the last one."""
        zeros = torch.zeros(1, len(spectrograms), self.memory.hidden_size)
        state = [zeros] * (2 if isinstance(self.memory, nn.LSTM) else 1)
        steps = []
        for frames in spectrograms[:, 0].split(CHUNK, 1):
            steps.append(("forward", frames, *(one.clone() for one in state)))
            logits, *state = self(frames, *state)
        return steps, logits


def streaming(kind: type[nn.GRU | nn.LSTM]) -> tuple[nn.Module, list[Any], list[Any]]:
    model = StreamingSpotter(kind)
    train(model, lambda spectrograms: model.listen(spectrograms)[1].log_softmax(-1), 0.01)
    with torch.no_grad():
        samples = [model.listen(x[None])[0] for x in utterances(torch.arange(40) % WORDS)]
    return model, samples[:-8], samples[-8:]


def streaming_gru() -> tuple[nn.Module, list[Any], list[Any]]:
    return streaming(nn.GRU)


def streaming_lstm() -> tuple[nn.Module, list[Any], list[Any]]:
    return streaming(nn.LSTM)


class FirstOutput(nn.Module):
    """A model of the transformers library, without the outputs that follow its first."""

    def __init__(self, net: nn.Module) -> None:
        super().__init__()
        self.net = net

    def forward(self, pixel_values: Tensor) -> Any:
        return self.net(pixel_values)[0]


class TextEncoder(FirstOutput):
    def forward(self, input_ids: Tensor, attention_mask: Tensor) -> Any:  # type: ignore[override]
        return self.net(input_ids, attention_mask)[0]


def resnet50() -> tuple[nn.Module, Samples, Samples]:
    """microsoft/resnet-50, on square crops of four photographs that ship with scikit-image."""
    import numpy as np
    from skimage import data, transform
    from transformers import AutoModelForImageClassification

    photographs = [data.astronaut(), data.chelsea(), data.coffee(), data.rocket()]
    mean, deviation = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])
    chance = np.random.default_rng(0)
    samples: Samples = []
    for photograph in photographs * 3:
        height, width, _ = photograph.shape
        side = int(min(height, width) * chance.uniform(0.6, 1))
        top, left = chance.integers(height - side + 1), chance.integers(width - side + 1)
        pixels = transform.resize(photograph[top:, left:][:side, :side], (224, 224))
        normalized = torch.from_numpy((pixels - mean) / deviation).float()
        samples.append((normalized.movedim(-1, 0)[None],))
    net = AutoModelForImageClassification.from_pretrained("microsoft/resnet-50")
    return FirstOutput(net), samples[:8], samples[8:]


def minilm() -> tuple[nn.Module, Samples, Samples]:
    """sentence-transformers/all-MiniLM-L6-v2, on sentences padded to 64 tokens."""
    from transformers import AutoModel, AutoTokenizer

    name = "sentence-transformers/all-MiniLM-L6-v2"
    sentences = [
        "Call my sister",
        "Set an alarm for half past six.",
        "Which bus goes from the harbour to the old town?",
        "Heavy snow closed the mountain pass for the third time this winter.",
        "Is there any milk left in the fridge?",
        "He repaired the bicycle and rode it to work the next morning.",
        "The soup needs more salt.",
        "The committee postponed its vote until the auditors had finished their report.",
    ]
    tokens = AutoTokenizer.from_pretrained(name)(
        sentences, padding="max_length", max_length=64, return_tensors="pt"
    )
    ids, masks = tokens.input_ids.int().split(1), tokens.attention_mask.int().split(1)
    samples: Samples = list(zip(ids, masks, strict=True))
    net = AutoModel.from_pretrained(name, attn_implementation="eager")
    return TextEncoder(net), samples[:-1], samples[-1:]
