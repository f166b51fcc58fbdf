"""A small classifier with labelled samples, its loaders and its metrics."""

import itertools

import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

CLASSES, WIDTH = 5, 12


def network():
    torch.manual_seed(1)
    return nn.Sequential(nn.Linear(WIDTH, 32), nn.ReLU(), nn.Linear(32, CLASSES, bias=False)).eval()


def data(count, seed):
    """The labels are the network's own answers, but every fifth is another class."""
    inputs = torch.randn(count, WIDTH, generator=torch.Generator().manual_seed(seed))
    with torch.no_grad():
        answers = network()(inputs).argmax(-1)
    return inputs, (answers + (torch.arange(count) % 5 == 4)) % CLASSES


def pairs(count, seed):
    return [(x[None], int(y)) for x, y in zip(*data(count, seed), strict=True)]


def classifier():
    return network(), pairs(160, 2), pairs(60, 3)


def unlabelled():
    return network(), [x for x, _ in pairs(160, 2)], [x for x, _ in pairs(60, 3)]


def embedding():
    inputs = [x[None] for x, _ in pairs(12, 3)]
    return nn.Sequential(network(), nn.Tanh()), inputs[:2], inputs


def batches():
    """The classifier's evaluation samples. The last batch is short."""
    return DataLoader(TensorDataset(*data(60, 3)), batch_size=16)


def shuffled():
    return DataLoader(TensorDataset(*data(60, 3)), batch_size=7, shuffle=True)


def with_words():
    return ({"x": x, "label": f"class {y}"} for x, y in pairs(60, 3))


def with_boxes():
    return [(x, {"classes": torch.tensor([y]), "name": "box"}) for x, y in pairs(60, 3)]


def endless():
    for seed in itertools.count():
        yield from pairs(50, seed)


def breaks():
    yield from pairs(200, 3)
    raise OSError("picture 200 is damaged")


def hit(output, label):
    return output.argmax(-1).item() == label


def error_rate(outputs, labels):
    return (torch.cat(outputs).argmax(-1) != torch.stack(labels).flatten()).double().mean()


def word_error_rate(texts, outputs):
    said = [f"class {output.argmax().item()}" for output in outputs]
    return sum(one != text for one, text in zip(said, texts, strict=True)) / len(texts)


def box_hit(output, label):
    assert label["name"] == "box"
    return torch.equal(output.argmax(-1), label["classes"])


def pictures():
    """Each takes 49 kB, so 10,000 take half a gigabyte."""
    return ((torch.randn(1, 3, 64, 64), number % CLASSES) for number in itertools.count())


def picture_classifier():
    layers = [nn.Conv2d(3, 4, 2, stride=16), nn.Flatten(), nn.Linear(64, CLASSES)]
    return nn.Sequential(*layers), list(itertools.islice(pictures(), 4))


def accuracy(output, label):
    """In percent, unlike the built-in one."""
    return 100 * hit(output, label)


def best(output, reference):
    """It has the name of a sweep's column, and fails on a coarse recipe."""
    assert (output - reference).abs().max() < 0.02, "too far off"
    return 1


class Picks(nn.Sequential):
    def forward(self, x):
        return super().forward(x).argmax(-1)


def picks():
    return Picks(*network()), pairs(160, 2), pairs(20, 3)


class TwoHeads(nn.Sequential):
    def forward(self, x):
        return self[0](x), super().forward(x)


def two_heads():
    return TwoHeads(*network()), pairs(20, 2), pairs(20, 3)


def with_own_labels(model, shape, answers, classes):
    with torch.no_grad():
        inputs = [torch.randn(shape) for _ in range(20)]
        return model, [
            (x, (answers(model(x)) + (i % 5 == 4)) % classes) for i, x in enumerate(inputs)
        ]


def segmenter():
    model, samples = with_own_labels(nn.Conv2d(2, 4, 1), (1, 2, 2, 3), lambda y: y.argmax(1), 4)
    for _, mask in samples:
        mask[0, 0, 0] = 255
    return model, samples


def one_logit():
    return with_own_labels(nn.Linear(6, 1), (1, 6), lambda y: (y > 0).float(), 2)


def one_probability():
    model = nn.Sequential(nn.Linear(6, 1), nn.Sigmoid())
    return with_own_labels(model, (1, 6), lambda y: (y > 0.5).long(), 2)
