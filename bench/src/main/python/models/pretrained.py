"""Stock models as users load them, with fewer blocks and smaller inputs where time demands."""

import re
from typing import Any

import inputs
import timm
import torch
import torchvision
import transformers as hf
from torch import nn

Case = tuple[nn.Module, list[Any], list[Any]]
CALIBRATION, BLOCKS = 16, 2


def split(model: nn.Module, samples: list[Any]) -> Case:
    return model, samples[:CALIBRATION], samples[CALIBRATION:]


def padded_text(name: str) -> list[Any]:
    tokenize = hf.AutoTokenizer.from_pretrained(name)
    options = {"padding": "max_length", "truncation": True, "max_length": 24}
    return [tokenize(text, return_tensors="pt", **options) for text in inputs.SENTENCES]


def prompts(name: str) -> list[Any]:
    tokenize = hf.AutoTokenizer.from_pretrained(name)
    return [tokenize(text, return_tensors="pt").input_ids[:, :10] for text in inputs.SENTENCES]


def images(name: str, **options: Any) -> list[Any]:
    process = hf.AutoImageProcessor.from_pretrained(name, **options)
    return [process(images=image, return_tensors="pt") for image in inputs.photographs()]


def distilbert() -> Case:
    name = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
    return split(hf.AutoModelForSequenceClassification.from_pretrained(name), padded_text(name))


def minilm() -> Case:
    name = "sentence-transformers/all-MiniLM-L6-v2"
    return split(hf.AutoModel.from_pretrained(name, num_hidden_layers=BLOCKS), padded_text(name))


def bert_ner() -> Case:
    name = "dslim/bert-base-NER"
    model = hf.AutoModelForTokenClassification.from_pretrained(name, num_hidden_layers=BLOCKS)
    return split(model, padded_text(name))


def gpt2() -> Case:
    name = "openai-community/gpt2"
    return split(hf.AutoModelForCausalLM.from_pretrained(name, n_layer=BLOCKS), prompts(name))


def smollm2() -> Case:
    name = "HuggingFaceTB/SmolLM2-135M-Instruct"
    model = hf.AutoModelForCausalLM.from_pretrained(name, num_hidden_layers=BLOCKS)
    return split(model, prompts(name))


def resnet18() -> Case:
    model = timm.create_model("resnet18.a1_in1k", pretrained=True)
    config = timm.data.resolve_model_data_config(model) | {"input_size": (3, 128, 128)}
    transform = timm.data.create_transform(**config)
    return split(model, [transform(image)[None] for image in inputs.photographs()])


def resnet50() -> Case:
    name = "microsoft/resnet-50"
    model = hf.AutoModelForImageClassification.from_pretrained(name)
    return split(model, images(name, size={"shortest_edge": 128}))


def dinov2() -> Case:
    name = "facebook/dinov2-small"
    samples = images(name, size={"shortest_edge": 112}, crop_size={"height": 98, "width": 98})
    return split(hf.AutoModel.from_pretrained(name, num_hidden_layers=BLOCKS), samples)


def detr() -> Case:
    name = "facebook/detr-resnet-50"
    model = hf.AutoModelForObjectDetection.from_pretrained(name, encoder_layers=1, decoder_layers=1)
    for module in list(model.modules()):  # Each stage of its ResNet keeps the first block.
        for child, stage in module.named_children():
            if re.fullmatch(r"layer\d", child):
                setattr(module, child, stage[:1])
    return split(model, images(name, size={"height": 128, "width": 128}))


def whisper_encoder() -> Case:
    """It hears one second, and not thirty."""
    name, positions = "openai/whisper-tiny", 50
    encoder = hf.WhisperModel.from_pretrained(name, encoder_layers=BLOCKS).encoder
    encoder.config.max_source_positions = positions
    table = encoder.embed_positions.weight[:positions].clone()
    encoder.embed_positions = nn.Embedding.from_pretrained(table)
    extract = hf.AutoFeatureExtractor.from_pretrained(name, chunk_length=1)
    options = {"sampling_rate": 16000, "return_tensors": "pt"}
    return split(encoder, [extract(clip, **options) for clip in inputs.speech()])


def wav2vec2() -> Case:
    name = "facebook/wav2vec2-base-960h"
    extract = hf.AutoFeatureExtractor.from_pretrained(name)
    samples = [extract(clip, sampling_rate=16000, return_tensors="pt") for clip in inputs.speech()]
    return split(hf.Wav2Vec2Model.from_pretrained(name, num_hidden_layers=1), samples)


def mobilenet_v3() -> Case:
    """Random weights, with the batch norms' statistics taken from the photographs."""
    transform = torchvision.models.MobileNet_V3_Small_Weights.DEFAULT.transforms(
        crop_size=128, resize_size=128
    )
    pixels = torch.stack([transform(image) for image in inputs.photographs()])
    model = torchvision.models.mobilenet_v3_small()
    torch.optim.swa_utils.update_bn([pixels[:CALIBRATION]], model)
    labelled = torch.utils.data.TensorDataset(pixels, torch.arange(len(pixels)))
    return split(model.eval(), list(torch.utils.data.DataLoader(labelled)))
