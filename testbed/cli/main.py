"""The `testbed` program: gather the commands, and turn errors into one message."""

import importlib
import itertools
import logging
import os
import sys
import traceback
from collections.abc import Callable, Sequence

import typer

from testbed.core.errors import Error
from testbed.core.registry import Registry
from testbed.core.text import printable

# Each of these modules has COMMANDS, in the form that the hook testbed_commands returns.
_MODULES = ("experiments", "retrieval", "versions", "reports", "plugins")
log = logging.getLogger("testbed")


class _Printable(logging.Formatter):
    """Messages quote users' files, so their control characters are shown, not obeyed."""

    def format(self, record: logging.LogRecord) -> str:
        label = "note" if record.levelno < logging.WARNING else record.levelname.lower()
        return f"{label}: " + printable(record.getMessage(), "\n")


def build_app(registry: Registry) -> typer.Typer:
    """Return the program with the commands of the core and of every plugin."""
    commands: dict[str, Callable[..., None]] = {}
    for module in _MODULES:
        commands |= importlib.import_module(f"testbed.cli.{module}").COMMANDS
    for name, offers in registry.offers("command").items():
        if name in commands or len(offers) > 1:
            log.warning("the command %r of %s is taken", name, " and ".join(offer.plugin for offer in offers))
        else:
            commands[name] = offers[0].target
    app = _group(
        "Compare retrieval and social-media methods, and keep the results true over time. "
        "With --debug, anywhere, an error shows its traceback."
    )
    groups = {"": app}
    for name, function in commands.items():
        group, _, last = name.rpartition(" ")
        if group not in groups:
            members = [other.rpartition(" ")[2] for other in commands if other.startswith(f"{group} ")]
            groups[group] = _group(f"Commands: {', '.join(members)}.")
            app.add_typer(groups[group], name=group)
        groups[group].command(last)(function)
    return app


def _group(help: str) -> typer.Typer:
    return typer.Typer(
        help=help, no_args_is_help=True, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False
    )


def run(arguments: Sequence[str]) -> int:
    """Run one command with a registry of its own, and return the exit status."""
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_Printable())
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    options = list(itertools.takewhile("--".__ne__, arguments))
    debug = "--debug" in options
    arguments = [*(option for option in options if option != "--debug"), *arguments[len(options) :]]
    try:
        with Registry().active() as registry:
            typer.main.get_command(build_app(registry)).main(arguments, "testbed")
    except SystemExit as stop:
        if not isinstance(stop.code, str):
            return stop.code or 0
        log.error("%s", stop.code)
    except Error as error:
        log.error("%s", "".join(traceback.format_exception(error)).strip() if debug else error)
    except UnicodeEncodeError as error:
        log.error("an argument or a file's name is not text in this locale's encoding: %r", error.object[:80])
    except MemoryError:
        log.error("there is not enough memory. The runs that finished are kept.")
    except OSError as error:
        log.error("%s", f"{error.filename}: {error.strerror}" if error.filename else error)
    finally:
        log.removeHandler(handler)
    return 2


def main() -> None:
    """The entry point. Output is UTF-8 in every locale, and a closed pipe is no error to report."""
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    try:
        status = run(sys.argv[1:])
        sys.stdout.flush()
    except KeyboardInterrupt:
        status = 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = 1
    sys.exit(status)
