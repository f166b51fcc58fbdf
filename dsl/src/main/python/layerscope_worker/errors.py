"""Turns exceptions into what the user should read."""

import difflib
import site
import sys
import sysconfig
import traceback
from collections.abc import Iterable
from pathlib import Path

WORKER = Path(__file__).parent
LIBRARY_FOLDERS = [
    Path(folder).resolve()
    for folder in (
        *site.getsitepackages(),
        site.getusersitepackages(),
        *(folder for folder in sys.path if Path(folder).name == "site-packages"),
        sysconfig.get_path("stdlib"),
        str(WORKER),
    )
]

# Not RuntimeError, which is what PyTorch's and QNN's native code raises in the worker's frames.
PROGRAMMING_ERRORS = (
    ArithmeticError,
    AssertionError,
    AttributeError,
    LookupError,
    NameError,
    StopIteration,
    TypeError,
    ValueError,
)


class Refusal(Exception):
    """Bad input, described in full by its message."""


def require_known(name: str, known: Iterable[str], failure: str) -> None:
    if name not in (names := list(dict.fromkeys(known))):
        near = difflib.get_close_matches(name, names, 5, cutoff=0.2) or names[:5]
        raise Refusal(f"{failure} The nearest names are {', '.join(near) or 'none'}.")


def is_users(file: str) -> bool:
    """Whether a file or folder is the user's own, rather than a library's or generated."""
    path = Path(file).resolve()
    return path.exists() and not any(path.is_relative_to(folder) for folder in LIBRARY_FOLDERS)


def first_cause(error: BaseException) -> BaseException:
    return first_cause(error.__cause__) if error.__cause__ else error


def own_fault(error: BaseException) -> traceback.FrameSummary | None:
    """The worker's line that raised a programming error, itself or through the standard library."""
    cause = first_cause(error)
    frames = traceback.extract_tb(cause.__traceback__)
    outside = [frame for frame in frames if not is_standard(frame.filename)]
    is_own = bool(outside) and Path(outside[-1].filename).is_relative_to(WORKER)
    return outside[-1] if is_own and isinstance(cause, PROGRAMMING_ERRORS) else None


def is_standard(file: str) -> bool:
    in_folder = Path(file).is_relative_to(sysconfig.get_path("stdlib"))
    return file.startswith("<frozen ") or (in_folder and "site-packages" not in file)


def describe(error: BaseException) -> str:
    """The error's own message under the user's own frames. The whole trace goes to the log."""
    traceback.print_exception(error)
    if isinstance(error, Refusal):
        return str(error)
    if line := own_fault(error):
        place = f"{Path(line.filename).relative_to(WORKER)}, line {line.lineno}"
        return (
            f"Layerscope's worker failed in {line.name} ({place}) with "
            f"{''.join(traceback.format_exception_only(first_cause(error))).strip()}. This is a "
            "fault of Layerscope, not of ExecuTorch or the model: please report it, with the log."
        )
    cause = f"{describe_alone(error.__cause__)}\nwhich caused:\n" if error.__cause__ else ""
    return cause + describe_alone(error)


def describe_alone(error: BaseException) -> str:
    frames = [f for f in traceback.extract_tb(error.__traceback__) if is_users(f.filename)]
    text = "".join(traceback.format_list(frames) + traceback.format_exception_only(error)).rstrip()
    text = text.partition("The toplevel program:")[0].rstrip()  # A whole graph would follow.
    if frames or isinstance(error, SyntaxError) or error.__traceback__ is None:
        return text
    last = traceback.extract_tb(error.__traceback__)[-1]
    if Path(last.filename).is_relative_to(WORKER):
        return text
    return f"{text} (raised by {last.name} in {last.filename.rpartition('site-packages/')[2]})"
