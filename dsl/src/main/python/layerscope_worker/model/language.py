"""Loads a stock language model, and cuts a text into samples of prefill and decode steps."""

import dataclasses
import math
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from ..errors import Refusal
from ..requests import Language
from .feedback import Feed

TOKENIZER = "tokenizer.json"
CALIBRATION_TOKENS = 1024
# What a softmax leaves of a score this far under the largest does not show in float32.
NEGLIGIBLE = 24


@dataclasses.dataclass
class Loaded:
    model: torch.nn.Module
    calibration: list[Any]
    evaluation: list[Any]
    feeds: list[list[Feed]]
    tokenizer: str  # as JSON
    # The stock model's logits for the first sample.
    logits: Tensor


def load(name: str, options: Language) -> Loaded:
    from . import decoder

    net, tokenizer = pretrained(name, options)
    context, prompt = options["context"], options["context"] - options["decodeSteps"]
    calibration, evaluation = windows(tokenizer, options)
    with torch.no_grad():
        logits = net(calibration[0].long(), use_cache=False).logits
        model = decoder.Decoder(net, context, prompt)
        cache = decoder.Cache(decoder.causal(context, torch.finfo().min), [], [])
        try:
            model.attend(calibration[0], torch.arange(context)[None], cache)
        except (RuntimeError, TypeError, ValueError, AttributeError) as error:
            raise unsupported(net, f"with a plain attention it fails ({error})") from error
    if not cache.scores:
        raise unsupported(net, "it does not use the library's common attention")
    # Every bit of the mask's size is one that the quantized scores lose.
    spread = max(float(one.max().clamp(min=0) - one.min().clamp(max=0)) for one in cache.scores)
    hidden = -(2.0 ** math.ceil(math.log2(1.5 * spread + NEGLIGIBLE)))
    groups = min(one.shape[2] for one in cache.scores) // context
    model.causal_mask = decoder.causal(prompt, hidden).repeat(1, 1, groups, 1)
    blocks = len(cache.new_keys)

    def steps(tokens: Tensor) -> list[Any]:
        found: list[Any] = [("prefill", tokens[:, :prompt])]
        for at in range(prompt, context):
            mask = torch.zeros(1, 1, 1, context)
            mask[..., at:-1] = hidden
            empty = [torch.zeros(())] * blocks
            position = torch.tensor([[at]], dtype=torch.int32)
            found.append(("decode", tokens[:, at : at + 1], position, mask, empty, empty))
        return found

    return Loaded(
        model,
        list(map(steps, calibration)),
        list(map(steps, evaluation)),
        cache_feeds([*cache.new_keys, *cache.new_values], prompt, context),
        tokenizer.backend_tokenizer.to_str(),
        logits,
    )


def pretrained(name: str, options: Language) -> tuple[Any, Any]:
    import transformers

    try:
        config = transformers.AutoConfig.from_pretrained(name)
        tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    except (OSError, ValueError) as error:
        raise Refusal(
            f"{error}\nGive the name of a model on the Hugging Face hub, or a folder that "
            "save_pretrained wrote, with the tokenizer's files."
        ) from error
    causal = transformers.MODEL_FOR_CAUSAL_LM_MAPPING.get(type(config), None)
    made_for = config.architectures or []
    if causal is None or config.is_encoder_decoder or "MaskedLM" in "".join(made_for):
        raise Refusal(
            f"It is a {(made_for or [config.model_type])[0]}, and no causal language model. "
            "Load it in a factory, and give that to model(...)."
        )
    own = config.get_text_config()
    limits = {
        "layers": own.num_hidden_layers,
        "context": getattr(own, "max_position_embeddings", math.inf),
    }
    for option, most in limits.items():
        if (wanted := options.get(option) or 0) > most:
            raise Refusal(f"{option}({wanted}) is more than the model has. Give at most {most}.")
    net = causal.from_pretrained(name, dtype=torch.float32).eval()
    if options["layers"]:
        keep_blocks(net, options["layers"])
    return net, tokenizer


def keep_blocks(net: Any, count: int) -> None:
    config = net.config.get_text_config()
    for module in list(net.modules()):
        if isinstance(module, torch.nn.ModuleList) and len(module) == config.num_hidden_layers:
            del module[count:]
    config.num_hidden_layers = count


def windows(tokenizer: Any, options: Language) -> tuple[list[Tensor], list[Tensor]]:
    """The text in pieces of the context's length: those for calibration, and the later ones."""
    start = [token for token in tokenizer("a").input_ids[:1] if token == tokenizer.bos_token_id]
    ids = tokenizer(options["text"], add_special_tokens=False, verbose=False).input_ids
    size = options["context"] - len(start)
    pieces = [
        torch.tensor([start + ids[first : first + size]], dtype=torch.int32)
        for first in range(0, len(ids) - size + 1, size)
    ]
    if len(pieces) < 2:
        raise Refusal(
            f"The text has {len(ids)} tokens, and calibration and evaluation each need {size}. "
            "Give a longer text(...), or a shorter context(...)."
        )
    seen = min(math.ceil(CALIBRATION_TOKENS / options["context"]), 8, len(pieces) * 2 // 3)
    return pieces[:seen], pieces[seen:][: math.ceil(options["tokens"] / options["context"])]


def cache_feeds(rows: list[Tensor], prompt: int, context: int) -> list[list[Feed]]:
    """`rows` are the keys and then the values of each block, as the methods return them."""
    feeds: list[list[Feed]] = [[] for _ in range(1 + context - prompt)]
    for index, example in enumerate(rows):
        axis, shape = 3 if index < len(rows) // 2 else 2, list(example.shape)
        shape[axis] = context - 1
        parts = [[0, 1 + index, 0, 0, prompt]]
        for step in range(1, len(feeds)):
            feeds[step].append({"input": 3 + index, "shape": shape, "axis": axis, "parts": parts})
            parts = [*parts, [step, 1 + index, 0, prompt + step - 1, 1]]
    return feeds


def require_same(loaded: Loaded, results: list[list[Tensor]]) -> None:
    """Refuses a model whose steps do not give what it gives for the whole text."""
    error = torch.cat([own[0] for own in results], 1) - loaded.logits
    if not error.norm() <= 1e-3 * loaded.logits.norm():
        raise unsupported(
            loaded.model.whole_model.__self__,  # type: ignore[union-attr]
            "it gives other logits with a plain cache of keys and values, as a model does that "
            "has a recurrent layer, a bias on its scores, or a window shorter than the context",
        )


def unsupported(net: Any, reason: str) -> Refusal:
    return Refusal(
        f"{type(net).__name__} cannot be turned into prefill and decode: {reason}. "
        "Write its steps in a factory, and give that to model(...)."
    )


def encode(exported: str, text: str) -> list[int]:
    ids: list[int] = tokenizer_in(exported).encode(text).ids
    return ids


def decode(exported: str, sequences: list[list[int]]) -> list[str]:
    texts: list[str] = tokenizer_in(exported).decode_batch(sequences, skip_special_tokens=False)
    return texts


def tokenizer_in(exported: str) -> Any:
    import tokenizers

    return tokenizers.Tokenizer.from_file(str(Path(exported, TOKENIZER)))
