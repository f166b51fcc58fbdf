"""Starts JupyterLab as `./layerscope lab` does, and works its notebooks."""

import contextlib
import os
import re
import secrets
import subprocess
import time
from pathlib import Path


def eventually(condition):
    deadline = time.monotonic() + 300
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return result


@contextlib.contextmanager
def lab():
    """Yields the address of a server that has no settings and asks nothing of the network."""
    token, log = secrets.token_hex(), Path("lab.log")
    own = {f"JUPYTER_{kind}_DIR": str(Path(kind).resolve()) for kind in ("CONFIG", "RUNTIME")}
    options = [
        *("--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0"),
        *("--LabApp.news_url=None", "--LabApp.extension_manager=readonly"),
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        "--LabApp.expose_app_in_browser=True",
    ]
    own["JUPYTERLAB_WORKSPACES_DIR"] = str(Path("workspaces").resolve())
    with log.open("w") as output:
        server = subprocess.Popen(
            [os.environ["LAYERSCOPE_LAUNCHER"], "lab", *options],
            env=os.environ | own | {"JUPYTER_TOKEN": token},
            stdout=output,
            stderr=output,
        )
    try:
        yield eventually(lambda: re.search(r"http://127.0.0.1:[1-9]\d*", log.read_text()))[0], token
    finally:
        server.terminate()
        server.wait()


def command(page, name):
    page.evaluate("name => { jupyterapp.commands.execute(name) }", name)


def type_in_new_cell(page, code):
    page.evaluate("""() => {
        const notebook = jupyterapp.shell.currentWidget.content;
        notebook.activeCellIndex = notebook.widgets.length - 1;
        return jupyterapp.commands.execute("notebook:insert-cell-below");
    }""")
    cell = page.locator(".jp-CodeCell").last
    cell.locator(".cm-content").click()
    page.keyboard.insert_text(code)
    return page.locator(".jp-CodeCell").nth(page.locator(".jp-CodeCell").count() - 1)


def run_in_new_cell(page, code):
    cell = type_in_new_cell(page, code)
    page.keyboard.press("Control+Enter")
    return cell


def open_notebook(page, address, token, name):
    page.set_viewport_size(
        {"width": 1280, "height": 7000}
    )  # JupyterLab draws only what is in view.
    page.goto(f"{address}/doc/tree/{name}?token={token}")
    wait_for_kernel(page)


def wait_for_kernel(page):
    page.wait_for_function("""() =>
        window.jupyterapp?.shell.currentWidget?.sessionContext?.kernelDisplayStatus === "idle"
    """)
