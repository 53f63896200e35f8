"""The errors that a user can mend. The command line prints their message alone and exits 2."""

import os
import traceback
from collections.abc import Iterator
from contextlib import contextmanager

from testbed.core import watch


class Error(Exception):
    """A mistake in what was asked. The message names the cause and, where there is one, the fix."""


class InputError(Error):
    """A file, or a value given in its place, cannot be read as meant."""

    def __init__(self, cause: str, path: str | os.PathLike[str] | None = None, line: int | None = None) -> None:
        super().__init__(cause, path, line)
        self.cause, self.path, self.line = cause, path, line

    def __str__(self) -> str:
        if self.path is None:
            return self.cause
        line = "" if self.line is None else f", line {self.line}"
        return f"{os.fspath(self.path)}{line}: {self.cause}"


class PluginError(Error):
    """A method raised, returned something unusable, or declared what is not true."""


@contextmanager
def blame(culprit: object) -> Iterator[None]:
    """Turn an unexpected exception in a plugin's code into an error that names `culprit`."""
    try:
        yield
    except (Error, OSError, MemoryError):
        raise
    except Exception as error:
        raise PluginError(f"{culprit} raised {type(error).__name__}: {error}{origin(error)}") from error


def origin(error: BaseException) -> str:
    """Return the file and line of the plugin's own code from which an exception came, to follow its message."""
    frames = [step for step in traceback.walk_tb(error.__traceback__) if watch.role(step[0].f_globals) == "plugin"]
    return f" ({frames[-1][0].f_code.co_filename}, line {frames[-1][1]})" if frames else ""
