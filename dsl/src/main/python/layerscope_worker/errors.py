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


def describe(error: BaseException) -> str:
    """The error's own message under the user's own frames. The whole trace goes to the log."""
    traceback.print_exception(error)
    if isinstance(error, Refusal):
        return str(error)
    cause = f"{describe_alone(error.__cause__)}\nwhich caused:\n" if error.__cause__ else ""
    return cause + describe_alone(error)


def describe_alone(error: BaseException) -> str:
    frames = [f for f in traceback.extract_tb(error.__traceback__) if is_users(f.filename)]
    text = "".join(traceback.format_list(frames) + traceback.format_exception_only(error)).rstrip()
    text = text.partition("The toplevel program:")[0].rstrip()  # A whole graph would follow.
    if frames or isinstance(error, SyntaxError) or error.__traceback__ is None:
        return text
    last = traceback.extract_tb(error.__traceback__)[-1]
    return f"{text} (raised by {last.name} in {last.filename.rpartition('site-packages/')[2]})"
