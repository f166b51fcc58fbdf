"""Types into a new notebook in JupyterLab, key by key, and checks what a user sees."""

import re
from pathlib import Path

from browsing import browser, expect
from jupyter_lab import command, lab, run_in_new_cell, type_in_new_cell, wait_for_kernel

# As on a keyboard: the editor indents after a colon, and Backspace takes one level away.
BLOCKS = "%%model blocks\nimport torch\ndef block(width):\nreturn torch.nn.Linear(width, 4)"
NET = """%%model net
import torch
from blocks import block

class Net(torch.nn.Module):
def __init__(self):
super().__init__()
self.body, self.head = block(8), block(4)
\bdef forward(self, x):
return self.head(self.body(x))
\b\bdef build():
return Net(), [torch.rand(1, 8) for _ in range(4)]"""
PROGRAM = "var program = net.export().quantize(A16W8.observer(MIN_MAX));"
SCATTER = 'ScatterPlot.create("mine", frame, "a", "b")'


def type_keys(page, keys):
    cell = type_in_new_cell(page, "")
    for part in re.split("(\b)", keys):
        if part == "\b":
            page.keyboard.press("Backspace")
        else:
            page.keyboard.type(part, delay=20)
    return cell


def source(page):
    return page.evaluate("jupyterapp.shell.currentWidget.content.activeCell.model.toJSON().source")


def output(cell, text):
    """Waits for an output that has `text`, and returns all that the cell shows."""
    area = cell.locator(".jp-OutputArea")
    expect(area).not_to_be_empty()
    expect(cell.locator(".jp-InputPrompt")).to_have_text(re.compile(r"\d"))
    expect(area).to_contain_text(text, timeout=10_000)
    return area.inner_text()


def start_from_the_launcher(page, address, token):
    page.set_viewport_size({"width": 1280, "height": 7000})
    page.goto(f"{address}/lab?token={token}")
    cards = page.locator('.jp-LauncherCard[data-category="Notebook"]')
    expect(cards.first).to_contain_text("Layerscope")
    assert "Java" not in [text.strip() for text in cards.all_inner_texts()]
    cards.first.click()
    wait_for_kernel(page)


def model_cells_are_python(page):
    for keys, summary in [(BLOCKS, "can import blocks"), (NET, "net is model(")]:
        cell = type_keys(page, keys)
        page.keyboard.press("Control+Enter")
        output(cell, summary)
    assert "\n    def forward(self, x):\n        return self.head" in source(page), source(page)
    expect(cell.locator(".cm-content")).to_have_attribute("data-language", "python")
    for keys, commented in [("%%model other\nx = 1", "# x = 1"), ("var x = 1;", "// var x = 1;")]:
        cell = type_keys(page, keys)
        expect(cell.locator(".cm-line span").first).to_be_attached()
        page.keyboard.press("Control+/")
        assert source(page).endswith(commented), source(page)


def names_are_offered(page):
    cell = run_in_new_cell(page, f"{PROGRAM} var report = program.compare(htp(SM8850)); report")
    output(cell, "Nothing wrong")
    type_keys(page, 'report.layer("')
    page.keyboard.press("Tab")
    expect(page.locator(".jp-Completer")).to_contain_text(re.compile("body.*head"))
    page.keyboard.press("Escape")
    type_keys(page, 'report.layer("bo')
    page.keyboard.press("Tab")
    expect(page.locator(".jp-Completer-item")).to_have_count(1)
    page.keyboard.press("Enter")
    expect(page.locator(".jp-mod-active .cm-content")).to_have_text('report.layer("body')
    type_keys(page, "net.export().quantize(A8W8.limitMasks(64), ")
    page.keyboard.press("Shift+Tab")
    expect(page.locator(".jp-Tooltip")).to_contain_text("quantize(Recipe recipe, Samples calib")
    page.keyboard.press("Escape")


def old_code_is_named(page):
    old_program = "program.compare(htp(SM8850)).findings()"
    assert "old code" not in output(run_in_new_cell(page, old_program), "[]")
    broken = "%%model blocks\ndef block(width):\n    return 1 / 0"
    output(run_in_new_cell(page, broken), "net imports this cell")
    output(run_in_new_cell(page, old_program), "This result is of the old code")
    output(run_in_new_cell(page, "report.whatIf(A8W8)"), "This result is of the old code")
    failing = run_in_new_cell(page, f"{PROGRAM} var report = program.compare(htp(SM8850));")
    error = output(failing, "Cell %%model blocks, line 3")
    assert "Cell %%model net, line 8" in error and "/cell/" not in error, error
    assert "old code" not in error
    output(run_in_new_cell(page, "report.layers()"), "The variable report has no value")


def old_samples_are_named(page):
    data = "%%model data\nimport torch\ndef some(): return [torch.rand(1, 8)] * "
    run_in_new_cell(page, BLOCKS.replace("return", "    return"))
    run_in_new_cell(page, data + "2")
    run_in_new_cell(page, f'{PROGRAM} var some = samples("data.py:some");')
    run_in_new_cell(page, data + "3")
    cell = run_in_new_cell(page, "program.compare(htp(SM8850), some).findings()")
    assert "%%model net" not in output(cell, "the cell %%model data")


def an_interrupted_variable_is_explained(page):
    slow = 'String slow() throws Exception { printf("begun"); Thread.sleep(600_000); return ""; }'
    cell = run_in_new_cell(page, f"{slow}\nvar text = slow();")
    expect(cell.locator(".jp-OutputArea")).to_contain_text("begun")
    command(page, "notebook:interrupt-kernel")
    output(cell, "Interrupted.")
    output(run_in_new_cell(page, "text.length()"), "The variable text has no value")
    output(run_in_new_cell(page, 'var text = "abc"; 14 * text.length()'), "42")


def python_gets_a_hint(page):
    output(run_in_new_cell(page, "import torch\ndef build():\n    pass"), "looks like Python")
    for comment in ("# my model", "// my model"):
        output(run_in_new_cell(page, f"{comment}\n%%model net\nimport torch"), "the first line")


def tablesaws_plots_show(page):
    columns = 'DoubleColumn.create("a", 1, 2, 3), DoubleColumn.create("b", Double.NaN, 20, 30)'
    run_in_new_cell(page, f"var frame = Table.create({columns});")
    for code in (
        f"Plot.show({SCATTER});",
        f"import tech.tablesaw.plotly.Plot; Plot.show({SCATTER});",
    ):
        cell = run_in_new_cell(page, code)
        cell.locator(".jp-RenderedPlotly").hover()
        expect(cell.locator(".scatterlayer .point")).to_have_count(2)
    assert not Path("testoutput").exists()


with lab() as (address, token), browser(address) as (page, problems):
    start_from_the_launcher(page, address, token)
    for check in (
        model_cells_are_python,
        names_are_offered,
        old_code_is_named,
        old_samples_are_named,
        an_interrupted_variable_is_explained,
        python_gets_a_hint,
        tablesaws_plots_show,
    ):
        check(page)
        print("passed:", check.__name__, flush=True)
    print("requests:", [problem for problem in problems if problem.startswith("request")])
