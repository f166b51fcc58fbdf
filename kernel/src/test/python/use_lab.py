"""Uses JupyterLab as a newcomer would, on quick-start.ipynb in the working folder."""

import re
from pathlib import Path

import psutil
from browsing import browser, expect
from jupyter_lab import command, eventually, lab, open_notebook, run_in_new_cell, type_in_new_cell

LOWERING = (
    "net.uncached().export().quantize(A16W8)"
    '.lower(htp(SM8850), pass("stuck.py:Stuck")).run(emulator()).compare()'
)
STUCK = """
import os, pathlib, time
from executorch.exir.pass_base import ExportPass
class Stuck(ExportPass):
    def call(self, module):
        pathlib.Path(__file__).with_name("worker.pid").write_text(f"{os.getpid()}\\n")
        time.sleep(600)
"""


def press_tab_on_a_slow_machine(page, kernel, code):
    """The kernel answers after the one second for which JupyterLab would wait by itself."""
    cell = type_in_new_cell(page, code)
    expect(cell.locator(".jp-mod-completer-enabled")).to_be_attached()
    kernel.suspend()
    try:
        page.keyboard.press("Tab")
        page.wait_for_timeout(2000)
    finally:
        kernel.resume()


def main():
    Path("stuck.py").write_text(STUCK)
    with lab() as (address, token), browser(address) as (page, problems):
        open_notebook(page, address, token, "quick-start.ipynb")
        command(page, "notebook:clear-all-cell-outputs")
        expect(page.locator(".jp-OutputArea-child")).to_have_count(0)
        command(page, "notebook:run-all-cells")
        expect(page.locator(".jp-InputPrompt").filter(has_text="[5]")).to_have_count(1)
        report = page.locator(".jp-CodeCell").nth(1)
        print("report:", report.locator(".jp-OutputArea").inner_text())
        picture, frame = report.locator(".jp-RenderedPlotly img"), report.locator(".jp-OutputArea")
        assert picture.bounding_box()["width"] < frame.bounding_box()["width"]
        report.locator(".jp-RenderedPlotly").hover()
        expect(report.locator(".scatterlayer .point").first).to_be_attached()
        print("legend:", report.locator(".legendtext").all_text_contents())

        lowering = run_in_new_cell(page, LOWERING)
        pid = Path("worker.pid")
        worker = int(eventually(lambda: pid.exists() and pid.read_text().strip()))
        kernel = next(p for p in psutil.Process(worker).parents() if p.name() == "java")
        expect(lowering).to_contain_text(re.compile(r"lower \(at \d+ s\), (about|longer)"))
        queued = run_in_new_cell(page, '"queued" + " cell ran"')
        command(page, "notebook:interrupt-kernel")
        expect(lowering).to_contain_text("Interrupted.")
        eventually(lambda: not psutil.pid_exists(worker))

        after = run_in_new_cell(page, 'report.layer("atention").values(DEVICE)')
        expect(after).to_contain_text("The nearest are")
        print("misspelt:", after.locator(".jp-OutputArea").inner_text())
        expect(run_in_new_cell(page, 'report.layer("head").codes()')).to_contain_text("uint8[")
        print("cancelled:", "queued cell ran" not in queued.inner_text())

        press_tab_on_a_slow_machine(page, kernel, "net.export().")
        expect(page.locator(".jp-Completer")).to_contain_text("(recipe) or (recipe, calibration)")
        print("requests:", [problem for problem in problems if problem.startswith("request")])


if __name__ == "__main__":
    main()
