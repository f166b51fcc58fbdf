"""Writes a script that builds a program with ExecuTorch alone."""

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from . import quantizer_setup, recipes, rewriting, script_parts, tensor_files
from .methods import Methods
from .tensor_files import Stored
from .upstream_quantizer import Settings

MAIN = """
if __name__ == "__main__":
    here = Path(__file__).parent
    arrays = np.load(here / {samples!r})
    samples = list(zip(*(torch.from_numpy(arrays[name]) for name in {names!r})))
    output = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).with_suffix(".pte")
    output.write_bytes(build(torch.export.load(here / {model!r}), samples))
    print("Wrote", output)
"""


def script(
    exported: str,
    samples: list[list[Stored]],
    names: list[str],
    title: str,
    recipe: quantizer_setup.Recipe,
    options: dict[str, Any],
    stem: str,
) -> str:
    """Returns the script's text, and writes the files that go beside it, named `stem` and more."""
    model, calibration = Path(f"{stem}.model.pt2"), Path(f"{stem}.calibration.npz")
    methods = Methods.read(exported)
    shutil.copyfile(methods.file("forward"), model)
    columns = zip(*map(tensor_files.load_sample, samples), strict=True)
    arrays: dict[str, Any] = dict(zip(names, map(np.stack, columns), strict=True))
    tensor_files.save_arrays(calibration, arrays)

    lower, helpers = script_parts.lowering(options)
    build = ['"""The .pte for a model from torch.export, and a list of tuples of tensors."""']
    build.append("module = exported.module(check_guards=False)")
    rewrites, more = rewrites_of(recipe)
    build, parts, helpers = build + rewrites, [lower], helpers + more
    if recipe["precision"] != "fp16":
        module = methods.load()["forward"]
        quantizer_setup.rewrite([module], recipe)
        setup = quantizer_setup.set_up(module, recipe)
        quantize, more = quantizing(recipe, setup, options)
        build.append("module = quantize(module, samples)")
        parts, helpers = [quantize, lower], more + helpers
    build.append("return lower(module, samples[0])")
    return script_parts.assemble(
        [
            f"Builds a program with the recipe {title}.",
            f"Usage: python {Path(stem).name}.py [OUTPUT.pte]. {script_parts.needs()}",
            f"The model and the calibration samples are in {model.name} and {calibration.name}. "
            "For others, call build(); it changes the buffers of the model that it is given.",
        ],
        [
            script_parts.function("build(exported, samples)", build),
            *parts,
            MAIN.format(samples=calibration.name, names=names, model=model.name),
        ],
        list(dict.fromkeys(helpers)),
    )


def rewrites_of(recipe: quantizer_setup.Recipe) -> tuple[list[str], list[Callable[..., Any]]]:
    """The lines that change the graph before all else, and the helpers that they call."""
    lines: list[str] = []
    helpers: list[Callable[..., Any]] = []
    if recipe["rewrittenOps"]:
        lines.append(f"rewrite_ops(module, {recipe['rewrittenOps']!r})")
        helpers += [rewriting.rewrite_ops, rewriting.exact_forms, rewriting.padded]
        helpers += [rewriting.replace, rewriting.keeping_origins]
    if recipe["foldConstants"]:
        lines.append("fold_constants(module)")
        helpers += [rewriting.fold_constants, rewriting.variable_nodes, rewriting.keeping_origins]
    if recipe["fitBiases"]:
        lines.append("separate_biases(module)")
        helpers.append(rewriting.separate_biases)
    return lines, helpers


def quantizing(
    recipe: quantizer_setup.Recipe, setup: quantizer_setup.Setup, options: dict[str, Any]
) -> tuple[str, list[Callable[..., Any]]]:
    """A function `quantize(module, samples)`, and the helpers that it calls."""
    whole = setup.whole
    helpers: list[Callable[..., Any]] = []
    arguments = [
        f"QuantDtype.use_{whole.precision}",
        f"per_channel_conv={whole.per_channel_conv}",
        f"per_channel_linear={whole.per_channel_linear}",
        f"per_channel_embedding={whole.per_channel_embedding}",
        f"act_observer=pt2e.{whole.observer}",
        f"act_symmetric={whole.symmetric}",
        f"backend={script_parts.backend(options['passes'])}",
        f"soc_model={options['soc']!r}",
    ]
    lines = []
    if recipe["maskLimit"]:
        limit = f"functools.partial(limit_masks, limit={recipe['maskLimit']!r})"
        arguments.append(f"custom_annotations=[{limit}]")
        helpers.append(recipes.limit_masks)
    if setup.parts:
        lines.append("parts = []")
        for modules, nodes, own in setup.parts:
            lines += [assignment("modules", modules), assignment("nodes", nodes), config(own)]
            lines.append("parts.append((select(module, modules, nodes), config))")
        arguments.append("submodule_qconfig_list=parts")
        helpers += [recipes.select, recipes.is_in, recipes.matches, recipes.paths_of]
        helpers.append(rewriting.keeping_origins)
    lines += ["quantizer = make_quantizer(", *(f"    {one}," for one in arguments), ")"]
    if setup.blocks:
        lines.append(f"quantizer.set_block_size_map({setup.blocks!r})")
    if setup.unquantized:
        lines.append(f"quantizer.add_discard_nodes({setup.unquantized!r})")
    lines += [
        "qnn.disable_mkldnn_on_amd()  # as lowering does; it changes the last bit of some ranges",
        ("with keeping_origins():\n    " if setup.parts else "")
        + "prepared = quantize_pt2e.prepare_pt2e(module, quantizer)",
        "with torch.no_grad():",
        "    for sample in samples:",
        "        prepared(*sample)",
    ]
    if recipe["headroom"] or recipe["fitBiases"]:
        helpers.append(recipes.observer_at)
    if recipe["headroom"]:
        lines.append(f"add_headroom(prepared, {recipe['headroom']!r})")
        helpers.append(recipes.add_headroom)
    if recipe["fitBiases"]:
        lines.append("fit_biases(prepared)")
        helpers.append(recipes.fit_biases)
    lines.append("converted = quantize_pt2e.convert_pt2e(prepared)")
    if recipe["unsignedCodes"]:
        lines.append("use_unsigned_codes(converted)")
        helpers.append(recipes.use_unsigned_codes)
    return script_parts.function("quantize(module, samples)", [*lines, "return converted"]), helpers


def config(own: Settings) -> str:
    return (
        f"config = ModuleQConfig(\n    QuantDtype.use_{own.precision},\n"
        f"    is_conv_per_channel={own.per_channel_conv},\n"
        f"    is_linear_per_channel={own.per_channel_linear},\n"
        f"    is_embedding_per_channel={own.per_channel_embedding},\n"
        f"    act_observer=pt2e.{own.observer},\n"
        f"    act_symmetric={own.symmetric},\n)"
    )


def assignment(name: str, items: list[str]) -> str:
    short = f"{name} = {items!r}"
    return (
        short
        if len(short) < 96
        else "\n".join([f"{name} = [", *(f"    {i!r}," for i in items), "]"])
    )
