"""Writes a script that builds a program with ExecuTorch alone."""

import shutil
from pathlib import Path
from typing import Any

import numpy as np

from .. import graphs, requests, tensor_files, transforms
from ..model.methods import Methods
from ..stages import quantizer_setup
from ..tensor_files import Stored
from ..transforms import Phase
from . import script_parts
from .script_parts import Script, keyword_call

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
    quantizer: requests.Quantizer,
    options: requests.Lowering,
    stem: str,
) -> str:
    """Returns the script's text, and writes the files that go beside it, named `stem` and more."""
    model, calibration = Path(f"{stem}.model.pt2"), Path(f"{stem}.calibration.npz")
    methods = Methods.read(exported)
    shutil.copyfile(methods.file("forward"), model)
    columns = zip(*map(tensor_files.load_sample, samples), strict=True)
    arrays: dict[str, Any] = dict(zip(names, map(np.stack, columns), strict=True))
    tensor_files.save_arrays(calibration, arrays)

    written, recipe = Script(), quantizer["recipe"]
    build = [
        '"""The .pte for a model from torch.export, and a list of tuples of tensors."""',
        "module = exported.module(check_guards=False)",
        *applying(written, recipe, Phase.EXPORTED, "module"),
    ]
    parts = []
    if recipe["precision"] != "fp16":
        module = methods.load()["forward"]
        transforms.prepare(recipe, [module])
        parts.append(quantizing(written, quantizer, quantizer_setup.set_up(module, recipe)))
        build.append("module = quantize(module, samples)")
    build.append("return lower(module, samples[0])")
    return written.text(
        [
            f"Builds a program with the recipe {title}.",
            f"Usage: python {Path(stem).name}.py [OUTPUT.pte]. {script_parts.needs()}",
            f"The model and the calibration samples are in {model.name} and {calibration.name}. "
            "For others, call build(); it changes the buffers of the model that it is given.",
        ],
        [
            script_parts.function("build(exported, samples)", build),
            *parts,
            script_parts.lowering(written, options),
            MAIN.format(samples=calibration.name, names=names, model=model.name),
        ],
    )


def applying(written: Script, recipe: requests.Recipe, phase: Phase, model: str) -> list[str]:
    """The calls that `transforms.apply` makes."""
    return [
        written.call(function, model, *("samples" if one is ... else repr(one) for one in values))
        for function, values in transforms.calls(recipe, phase, ...)
    ]


def quantizing(written: Script, options: requests.Quantizer, setup: quantizer_setup.Setup) -> str:
    """A function `quantize(module, samples)`."""
    recipe, lines, more = options["recipe"], [], []
    if calls := applying(written, recipe, Phase.ANNOTATED, "annotated"):
        more.append(f"custom_annotations=[{', '.join(f'lambda annotated: {c}' for c in calls)}]")
    prepare = "prepared = quantize_pt2e.prepare_pt2e(module, quantizer)"
    if setup.parts:
        lines.append("parts = []")
        more.append("submodule_qconfig_list=parts")
        prepare = f"with {written.call(graphs.keeping_origins)}:\n    {prepare}"
    for part in setup.parts:
        lines += [
            assignment("modules", part.modules),
            assignment("nodes", part.nodes),
            f"config = {keyword_call('ModuleQConfig', part.arguments)}",
            f"parts.append(({written.call(graphs.select, 'module', 'modules', 'nodes')}, config))",
        ]
    whole = quantizer_setup.whole_arguments(options)
    lines.append(f"quantizer = {keyword_call('make_quantizer', whole, *more)}")
    if setup.blocks:
        lines.append(f"quantizer.set_block_size_map({setup.blocks!r})")
    if setup.unquantized:
        lines.append(f"quantizer.add_discard_nodes({setup.unquantized!r})")
    lines += [
        "qnn.disable_mkldnn_on_amd()  # as lowering does; it changes the last bit of some ranges",
        prepare,
        *applying(written, recipe, Phase.PREPARED, "prepared"),
        "with torch.no_grad():",
        "    for sample in samples:",
        "        prepared(*sample)",
        *applying(written, recipe, Phase.CALIBRATED, "prepared"),
        "converted = quantize_pt2e.convert_pt2e(prepared)",
        *applying(written, recipe, Phase.CONVERTED, "converted"),
        "return converted",
    ]
    return script_parts.function("quantize(module, samples)", lines)


def assignment(name: str, items: list[str]) -> str:
    short = f"{name} = {items!r}"
    return (
        short
        if len(short) < 96
        else "\n".join([f"{name} = [", *(f"    {i!r}," for i in items), "]"])
    )
