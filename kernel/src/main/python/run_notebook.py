"""Runs a notebook in the Layerscope kernel and prints its text: NOTEBOOK [OUTPUT stdout|stderr]."""

import os
import re
import sys
import time
from pathlib import Path
from typing import Any

# jsonschema would spend a second on this optional grammar of IRIs, which notebooks do not use.
sys.modules["rfc3987_syntax"] = None  # type: ignore[assignment]
# ruff: noqa: E402
import nbformat
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError, DeadKernelError

FAILED = 2


class PrintingClient(NotebookClient):
    """Prints outputs as they arrive. Those that are updated in place are progress."""

    last_progress = 0.0
    last_stage = ""

    def show_progress(self, text: str) -> None:
        """Each stage as it begins, and now and then within one."""
        stage = re.split(r"[,(]", text)[0]
        begins = stage != self.last_stage and ("sample" not in text or "sample 1 " in text)
        if begins or time.monotonic() > self.last_progress + 10:
            self.last_progress, self.last_stage = time.monotonic(), stage
            print(f"layerscope: {text}", file=sys.stderr, flush=True)

    def process_message(self, msg: Any, cell: Any, cell_index: int) -> Any:
        content = msg["content"]
        if msg["msg_type"] == "stream":
            stream = sys.stdout if content["name"] == "stdout" else sys.stderr
            print(content["text"], end="", file=stream, flush=True)
        elif msg["msg_type"] == "error":
            print(re.sub(r"\x1b\[[0-9;]*m", "", "\n".join(content["traceback"])), file=sys.stderr)
        elif text := content.get("data", {}).get("text/plain"):
            if msg["msg_type"] != "execute_result" and text.endswith("…"):
                self.show_progress(text)
            else:
                print(text, end="\n\n", flush=True)
        return super().process_message(msg, cell, cell_index)


def read(file: Path) -> Any:
    try:
        return nbformat.reads(file.read_bytes(), as_version=4)
    except (ValueError, AttributeError, nbformat.ValidationError) as error:
        sys.exit(f"layerscope: {file} is not a notebook ({error}). Save it again from Jupyter.")


def joined(outputs: list[Any]) -> list[Any]:
    """Java's printf sends each field alone, and viewers would show each on a line of its own."""
    result: list[Any] = []
    for output in outputs:
        if result and output.output_type == "stream" and result[-1].get("name") == output.name:
            result[-1].text += output.text
        else:
            result.append(output)
    return result


def is_kept(output: Any) -> bool:
    """A finished progress line is empty. So is a report's stamp, but for its metadata."""
    return bool(output.get("data", True) or output.get("metadata"))


def write(notebook: Any, file: Path) -> None:
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs = joined(list(filter(is_kept, cell.outputs)))
    nbformat.write(notebook, file)


def main(source: str, output: str | None = None, text_to: str = "stdout") -> int:
    if text_to == "stderr":
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    notebook = read(Path(source))
    os.environ["JPY_SESSION_NAME"] = str(Path(source).resolve())  # as Jupyter's server sets it
    client = PrintingClient(
        notebook,
        kernel_name="layerscope",
        timeout=None,
        startup_timeout=600,
        record_timing=False,
        resources={"metadata": {"path": str(Path(source).parent)}},
    )
    try:
        client.execute()
    except CellExecutionError:
        where = f"code cell {client.code_cells_executed} of {Path(source).name}"
        print(f"layerscope: stopped at {where}.", file=sys.stderr)
        return FAILED
    except DeadKernelError:
        print(f"layerscope: the kernel died while it ran {source}.", file=sys.stderr)
        return FAILED
    if output is not None:
        write(notebook, Path(output))
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
