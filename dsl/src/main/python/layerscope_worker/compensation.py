"""Rounds a layer's weights so that their errors cancel. Scripts carry copies of these functions.

The method is GPTQ (Frantar et al., 2022), in the form that needs no inverse (Chee et al., 2023).
`products` are the second moments of the layer's inputs.
"""

import torch

COLUMNS_AT_ONCE = 128
# How many of a block's possible scales are tried on each side of the one that just holds it.
NEIGHBOURING_SCALES = 2


def factored(products: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """How much of each later input's error an input takes over, and how much its own counts."""
    factor = torch.linalg.cholesky(products)
    lengths = factor.diagonal(dim1=-2, dim2=-1).clone()
    return factor.div_(lengths[..., None, :]).mT, lengths


def compensated(
    weights: torch.Tensor, steps: torch.Tensor, codes: tuple[int, int], products: torch.Tensor
) -> tuple[torch.Tensor, torch.Tensor]:
    """Rounds the weights of one input after another, so that each makes up for the errors so far.

    It gives their values, and the squared error that is left in the result of each row.
    """
    # The loop runs backwards, so the input with the most energy is rounded first.
    order = products.diagonal(dim1=1, dim2=2).argsort(stable=True)
    groups = torch.arange(len(order))[:, None]
    shares, lengths = factored(products[groups[..., None], order[..., None], order[:, None]])
    exact, steps = weights.mT[groups, order], steps.mT[groups, order]
    values, errors = torch.empty_like(exact), torch.zeros_like(exact)
    left = torch.zeros_like(exact[:, 0])
    for end in range(exact.shape[1], 0, -COLUMNS_AT_ONCE):
        start = max(0, end - COLUMNS_AT_ONCE)
        wanted = torch.baddbmm(exact[:, start:end], shares[:, start:end, end:], errors[:, end:])
        for i in reversed(range(start, end)):
            own = wanted[:, i - start : i - start + 1]
            own += shares[:, i : i + 1, i + 1 : end] @ errors[:, i + 1 : end]
            code = (own[:, 0] / steps[:, i]).round_().clamp_(*codes)
            torch.sub(exact[:, i], torch.mul(code, steps[:, i], out=values[:, i]), out=errors[:, i])
        left += ((wanted - values[:, start:end]) * lengths[:, start:end, None]).square().sum(1)
    return values[groups, order.argsort()].mT, left


def compensated_in_blocks(
    weights: torch.Tensor,
    blocks: torch.Tensor,
    units: torch.Tensor,
    most_units: int,
    top_code: int,
    products: torch.Tensor,
) -> tuple[torch.Tensor, torch.Tensor]:
    """As `compensated` for one group, but it also chooses each block's scale when its turn comes.

    `blocks` has the inputs of each block. QNN holds a block's scale as 1 to `most_units` times a
    unit of its row. This gives the values, and that multiple for each row and block.
    """
    energies, size = products.diagonal()[blocks], blocks.shape[1]
    block_order = energies.sum(1).argsort(stable=True)
    order = blocks.gather(1, energies.argsort(stable=True))[block_order].flatten()
    shares, lengths = factored(products[order[:, None], order])
    exact = weights.T[order]
    # QNN finds a row's unit from its largest scale, so the widest block must keep that.
    widest = exact.abs().argmax(0) // size
    nearby = torch.arange(-NEIGHBOURING_SCALES, NEIGHBOURING_SCALES + 1)[:, None]
    values, errors = torch.empty_like(exact), torch.zeros_like(exact)
    multiples, rows = exact.new_empty(len(blocks), len(weights)), torch.arange(len(weights))
    for block in reversed(range(len(blocks))):
        own, later = slice(block * size, (block + 1) * size), slice((block + 1) * size, None)
        wanted = torch.addmm(exact[own], shares[own, later], errors[later])
        tried = (wanted.abs().amax(0) / (units * top_code)).round() + nearby
        tried = tried.clamp_(1, most_units).masked_fill_(widest == block, most_units)
        rounded, left = with_each_step(
            exact[own], wanted, tried * units, top_code, shares[own, own]
        )
        best = (left * lengths[own, None, None]).square().sum(0).argmin(0)
        values[own], multiples[block] = rounded[:, best, rows], tried[best, rows]
        errors[own] = exact[own] - values[own]
    return values[order.argsort()].T, multiples[block_order.argsort()].T


def with_each_step(
    exact: torch.Tensor,
    wanted: torch.Tensor,
    steps: torch.Tensor,
    top_code: int,
    shares: torch.Tensor,
) -> tuple[torch.Tensor, torch.Tensor]:
    """A block's values, and what each is off from its aim: by input, step that is tried and row."""
    aims = wanted[:, None].repeat(1, len(steps), 1)
    values, errors = torch.empty_like(aims), torch.zeros_like(aims)
    for i in reversed(range(len(aims))):
        aims[i] += (shares[i, i + 1 :] @ errors[i + 1 :].flatten(1)).view_as(steps)
        values[i] = (aims[i] / steps).round_().clamp_(-top_code, top_code) * steps
        errors[i] = exact[i] - values[i]
    return values, aims - values
