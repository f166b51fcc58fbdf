"""Writes a script that builds a program with ExecuTorch alone."""

import json
import shutil
from pathlib import Path
from typing import Any

import numpy as np
from torch.export.pt2_archive._package import package_pt2

from .. import requests, tensor_files, transforms
from ..model.methods import Methods
from ..stages import quantizer_setup
from ..tensor_files import Stored
from ..transforms import Phase
from . import script_parts, step_scripts
from .quantizer_lines import applying, preparing
from .script_parts import Script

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
    columns = zip(*map(tensor_files.load_sample, samples), strict=True)
    arrays: dict[str, Any] = dict(zip(names, map(np.stack, columns), strict=True))
    written = Script()
    if methods.steps[1:] or methods.state or "forward" not in dict(methods.steps):
        arrays[step_scripts.FEEDS] = np.array(json.dumps(methods.feeds))
        package_pt2(model, exported_programs={m: methods.program(m) for m in dict(methods.steps)})
        parts = step_scripts.parts(written, methods, quantizer, options)
        main = step_scripts.MAIN
    else:
        shutil.copyfile(methods.file("forward"), model)
        parts, main = of_one_call(written, methods, quantizer, options), MAIN
    tensor_files.save_arrays(calibration, arrays)
    return written.text(
        [
            f"Builds a program with the recipe {title}.",
            f"Usage: python {Path(stem).name}.py [OUTPUT.pte]. {script_parts.needs()}",
            f"The model and the calibration samples are in {model.name} and {calibration.name}. "
            "For others, call build(); it changes the buffers of the model that it is given.",
        ],
        [*parts, main.format(samples=calibration.name, names=names, model=model.name)],
    )


def of_one_call(
    written: Script, methods: Methods, quantizer: requests.Quantizer, options: requests.Lowering
) -> list[str]:
    recipe = quantizer["recipe"]
    build = [
        '"""The .pte for a model from torch.export, and a list of tuples of tensors."""',
        "module = exported.module(check_guards=False)",
        *applying(written, recipe, Phase.EXPORTED, "module"),
    ]
    parts = []
    if recipe["precision"] != "fp16":
        module = methods.load()["forward"]
        transforms.prepare(recipe, [module])
        lines = [
            *preparing(written, quantizer, quantizer_setup.set_up(module, recipe)),
            *applying(written, recipe, Phase.PREPARED, "prepared"),
            "with torch.no_grad():",
            "    for sample in samples:",
            "        prepared(*sample)",
            *applying(written, recipe, Phase.CALIBRATED, "prepared"),
            "converted = quantize_pt2e.convert_pt2e(prepared)",
            *applying(written, recipe, Phase.CONVERTED, "converted"),
            "return converted",
        ]
        parts.append(script_parts.function("quantize(module, samples)", lines))
        build.append("module = quantize(module, samples)")
    build.append("return lower(module, samples[0])")
    return [
        script_parts.function("build(exported, samples)", build),
        *parts,
        script_parts.lowering(written, options),
    ]
