"""Options that several commands share, a plugin's commands too."""

import sys
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

import typer

from testbed.core import registry
from testbed.core.errors import Error
from testbed.core.text import printable


def _load_plugins(files: list[Path] | None) -> list[Path] | None:
    registry.current().add_files(files or [])
    return files


Runs = Annotated[Path, typer.Option("--runs", metavar="DIR", help="The folder of stored runs.")]
Plugins = Annotated[
    list[Path] | None,
    typer.Option("--plugin", metavar="FILE", help="Load a local plugin file. Repeatable.", callback=_load_plugins),
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Encoding = Annotated[str, typer.Option("--encoding", metavar="NAME", help="The encoding of the input files.")]
Posts = Annotated[
    list[str], typer.Argument(metavar="POSTS...", help="Files or folders of posts: tables, or a platform's JSON.")
]
Columns = Annotated[
    list[str] | None,
    typer.Option("--column", metavar="NAME=YOURS", help="Name a column of the posts: text=record.message. Repeatable."),
]
Timezone = Annotated[str | None, typer.Option("--timezone", metavar="ZONE", help="The zone of times that name none.")]


def method(text: str) -> Any:
    """Read a method as the command line gives it: a name, or an inline TOML table or list."""
    if not text.lstrip().startswith(("{", "[")):
        return text
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        example = '{name="bm25", k1=0.9}'
        raise Error(f"{text:.200} is not an inline TOML table such as {example}: {error}") from None


def spare_inputs(output: Path | None, *sources: Any) -> None:
    """Refuse an output that is one of the files of the sources."""
    from testbed.formats import files_of

    if output and output.exists() and any(map(output.samefile, files_of([given for given in sources if given]))):
        raise Error(f"{output} is one of the inputs, so it will not be overwritten")


def write_bytes(chunks: Iterable[bytes]) -> None:
    """Write whole lines to standard output: as they are or, on a terminal, with control characters spelled out."""
    sys.stdout.flush()
    if sys.stdout.isatty():
        chunks = (printable(chunk.decode(errors="replace"), "\t\n").encode() for chunk in chunks)
    sys.stdout.buffer.writelines(chunks)
