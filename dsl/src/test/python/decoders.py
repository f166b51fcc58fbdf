"""Tiny language models with random weights, and mistakes that hosts make in decoding."""

import dataclasses
import json
from collections.abc import Callable
from pathlib import Path

import torch
from torch import nn

VOCABULARY, WIDTH, PROMPT, CONTEXT = 24, 16, 3, 8


class Decoder(nn.Module):
    """One block in the form of Qualcomm's static Llama: it returns only the cache's new rows."""

    def __init__(self, width=WIDTH):
        super().__init__()
        self.embedding, self.places = nn.Embedding(VOCABULARY, width), nn.Embedding(CONTEXT, width)
        self.before, self.after = nn.RMSNorm(width, 1e-6), nn.RMSNorm(width, 1e-6)
        self.query, self.key, self.value, self.out = (
            nn.Linear(width, width, bias=False) for _ in range(4)
        )
        self.head = nn.Linear(width, VOCABULARY, bias=False)
        self.head.weight.data *= 4

    def attend(self, tokens, positions, mask, keys=(), values=()):
        x = self.embedding(tokens) + self.places(positions)
        seen = self.before(x)
        key, value = self.key(seen), self.value(seen)
        all_keys = torch.cat([*keys, key], 1) if keys else key
        all_values = torch.cat([*values, value], 1) if values else value
        weights = (self.query(seen) @ all_keys.transpose(1, 2) + mask).softmax(-1)
        return self.head(self.after(x + self.out(weights @ all_values))), key, value

    def prefill(self, tokens, positions, mask):
        return self.attend(tokens, positions, mask)

    def decode(self, token, position, mask, keys, values):
        return self.attend(token, position, mask, [keys], [values])


@dataclasses.dataclass
class Host:
    """The loop around the model. Each field is right by default."""

    slot: Callable[[int], int] = lambda position: position
    visible: Callable[[int], int] = lambda position: position
    position: Callable[[int], int] = lambda position: position
    scale: float = 1

    def steps(self, model, tokens):
        prompt = (tokens[:, :PROMPT], torch.arange(PROMPT)[None], -64 * torch.ones(PROMPT, PROMPT))
        steps = [("prefill", *prompt[:2], prompt[2].triu(1))]
        _, *rows = model.prefill(*steps[0][1:])
        keys, values = (nn.functional.pad(own, (0, 0, 0, CONTEXT - 1 - PROMPT)) for own in rows)
        for at in range(PROMPT, CONTEXT - 2):
            mask = torch.zeros(1, CONTEXT)
            mask[:, self.visible(at) : -1] = -64
            position = torch.tensor([[self.position(at)]])
            steps.append(("decode", tokens[:, at : at + 1], position, mask, keys, values))
            _, key, value = model.decode(*steps[-1][1:])
            keys, values = keys.clone(), values.clone()
            keys[:, self.slot(at)], values[:, self.slot(at)] = key[:, 0], value[:, 0] * self.scale
        return steps

    def factory(self, model, texts=4):
        with torch.no_grad():
            tokens = torch.randint(VOCABULARY, (texts, 1, CONTEXT))
            tokens[0, 0, 1] = tokens[0, 0, 4] = tokens[0, 0, 0]
            return model, [self.steps(model, own) for own in tokens]


def healthy():
    return Host().factory(Decoder())


def late_slot():
    return Host(slot=lambda position: position + 1).factory(Decoder(), 2)


def early_slot():
    return Host(slot=lambda position: position - 1).factory(Decoder(), 2)


def short_mask():
    return Host(visible=lambda position: position - 1).factory(Decoder(), 2)


def stuck_position():
    return Host(position=lambda _: PROMPT).factory(Decoder(), 2)


def wrong_scale():
    return Host(scale=0.5).factory(Decoder(), 2)


def massive_values():
    """The first position has one value that is thousands of times the others."""
    model = Decoder(64)
    model.embedding.weight.data /= 4
    model.places.weight.data /= 4
    model.places.weight.data[0, 5] = 4000
    return Host().factory(model)


def massive_from_a_linear():
    """As in stock models, a linear writes the massive value into the stream."""
    model = Decoder(64)
    model.embedding.weight.data /= 4
    places, linear = nn.Embedding(CONTEXT, 64), nn.Linear(64, 64, bias=False)
    places.weight.data[:, 5] = 0
    places.weight.data[0, 5] = 500
    linear.weight.data /= 2
    linear.weight.data[5] = 0
    linear.weight.data[5, 5] = 4
    model.places = nn.Sequential(places, linear)
    return Host().factory(model)


def one_loud_token():
    """No text has it, but its row sets the scale of the whole embedding."""
    model, samples = Host().factory(Decoder())
    model.embedding = nn.Embedding.from_pretrained(model.embedding.weight.data.clone())
    unused = set(range(VOCABULARY)) - {int(t) for s in samples for step in s for t in step[1][0]}
    model.embedding.weight.data[min(unused), 0] = 200_000
    return model, samples


def uneven_head():
    model = Decoder()
    model.after.weight.data[0] = 1e-3
    model.head.weight.data[3, 0] = 300
    return Host().factory(model)


def loud_cache():
    """One channel of the keys sets the cache's range, though no query has it."""
    model = Decoder()
    model.key.weight.data[0] *= 100_000
    model.query.weight.data[0] = 0
    return Host().factory(model)


class Recurrent(nn.Module):
    """A streaming model, whose state is an input and an output."""

    def __init__(self):
        super().__init__()
        self.mix, self.keep = nn.Linear(8, 8), nn.Linear(8, 8)

    def forward(self, chunk, state):
        state = self.mix(chunk) + self.keep(state)
        return state.relu(), state


def stream():
    model = Recurrent()

    def recording():
        steps, state = [], torch.zeros(1, 8)
        for chunk in torch.randn(3, 1, 8):
            steps.append(("forward", chunk, state))
            _, state = model(chunk, state)
        return steps

    return model, [recording(), recording()]


def growing_stream():
    """The last state is the largest, so the output's range is wider than the input's."""
    model, steps, state = Recurrent(), [], torch.zeros(1, 8)
    for chunk in torch.randn(3, 1, 8) * torch.tensor([1, 2, 8]).view(3, 1, 1):
        steps.append(("forward", chunk, state))
        _, state = model(chunk, state)
    return model, [steps]


def stock(kind, **more):
    import transformers

    sizes = {"num_hidden_layers": 2, "hidden_size": 32, "num_attention_heads": 4}
    if kind not in ("gpt2", "bloom"):
        sizes |= {"intermediate_size": 48, "num_key_value_heads": 2}
    config = transformers.AutoConfig.for_model(
        kind, vocab_size=256, max_position_embeddings=64, initializer_range=0.2, **sizes | more
    )
    return transformers.AutoModelForCausalLM.from_config(config).eval()


def save_stock(kind, folder, **more):
    """A model's folder, with a tokenizer that has a token for each byte."""
    import tokenizers
    import transformers

    torch.manual_seed(0)
    alphabet = sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet())
    bytewise = tokenizers.Tokenizer(
        tokenizers.models.BPE({c: i for i, c in enumerate(alphabet)}, [])
    )
    bytewise.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    bytewise.decoder = tokenizers.decoders.ByteLevel()
    transformers.PreTrainedTokenizerFast(tokenizer_object=bytewise).save_pretrained(folder)
    stock(kind, bos_token_id=None, eos_token_id=None, **more).save_pretrained(folder)


def print_reference(folder, file):
    """What the library itself gives for the text's third 16 tokens, and for two prompts."""
    import transformers

    net = transformers.AutoModelForCausalLM.from_pretrained(folder)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    tokens = tokenizer(Path(file).read_text(), return_tensors="pt").input_ids[:, 32:48]
    texts = {}
    for prompt in ("The", "A long prompt"):
        given = tokenizer(prompt, return_tensors="pt").input_ids
        written = net.generate(given, max_new_tokens=3, do_sample=False)
        texts[prompt] = tokenizer.decode(written[0, given.shape[1] :])
    print(json.dumps({"perplexity": net(tokens, labels=tokens).loss.exp().item(), "texts": texts}))


def static_cache():
    """The library's own wrapper, which keeps the cache in buffers."""
    from transformers.integrations.executorch import TorchExportableModuleWithStaticCache

    net = stock("llama", num_hidden_layers=1)
    net.generation_config.cache_implementation = "static"
    model = TorchExportableModuleWithStaticCache(net, batch_size=1, max_cache_len=CONTEXT)

    def steps(tokens):
        return [
            ("forward", {"input_ids": tokens[None, places], "cache_position": places})
            for places in torch.arange(5).split([3, 1, 1])
        ]

    return model, [steps(tokens) for tokens in torch.randint(256, (4, 5))]


def save_quantized(file):
    """A converted model, as ExecuTorch's own examples save one."""
    from executorch.backends.qualcomm.export_utils import make_quantizer
    from executorch.backends.qualcomm.quantizer.quantizer import QuantDtype
    from torchao.quantization.pt2e import quantize_pt2e

    model, samples = one_call()
    quantizer = make_quantizer(QuantDtype.use_16a8w, soc_model="SM8850")
    prepared = quantize_pt2e.prepare_pt2e(
        torch.export.export(model, samples[0]).module(), quantizer
    )
    for sample in samples:
        prepared(*sample)
    torch.export.save(torch.export.export(quantize_pt2e.convert_pt2e(prepared), samples[0]), file)


class OneCall(Decoder):
    def __init__(self):
        super().__init__()
        self.register_buffer("mask", torch.full((CONTEXT, CONTEXT), -64.0).triu(1))
        self.register_buffer("positions", torch.arange(CONTEXT, dtype=torch.int32)[None])

    def forward(self, tokens):
        return self.attend(tokens, self.positions, self.mask)[0]


def one_call():
    torch.manual_seed(0)
    return OneCall().eval(), [(tokens,) for tokens in torch.randint(VOCABULARY, (3, 1, CONTEXT))]


if __name__ == "__main__":
    import transformers

    for name in ("llama", "gpt2", "bloom", "bert"):
        save_stock(name, name)
    transformers.BertConfig(architectures=["BertForMaskedLM"]).save_pretrained("bert")
    save_stock("mistral", "windowed", sliding_window=4)
