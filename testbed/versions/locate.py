"""Find the data that a record refers to: where it was, or under a given folder by name and digest."""

import contextlib
import itertools
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from testbed.core.errors import Error
from testbed.experiment.sources import find_source, remembered
from testbed.identity.sources import Source, files_under
from testbed.store.records import Reference


class Locator:
    """Looks for data. If a folder is given, it looks nowhere else."""

    def __init__(self, runs: Path, folder: Path | None) -> None:
        if folder is not None and not folder.is_dir():
            raise Error(f"the data folder {folder} does not exist")
        self.runs, self.folder = runs, folder

    def find(self, reference: Reference) -> Source | None:
        """Return the data with the recorded digest; or else what is now in its place, if anything is."""
        in_place = list(itertools.islice(self._in_place(reference), 1))
        same = (source for source in self._anywhere(reference, in_place) if source.digest == reference.digest)
        found = next(same, in_place[0] if in_place else None)
        if found:
            found.names = reference.names
        return found

    def _in_place(self, reference: Reference) -> Iterator[Source]:
        if self.folder:
            yield from _existing(reference.names, self.folder)
            yield from _existing([Path(name).name for name in reference.names], self.folder)
        else:
            yield from _existing(reference.paths, self.runs.resolve())
            yield from _existing(remembered(reference.digest, self.runs), Path())

    def _anywhere(self, reference: Reference, in_place: list[Source]) -> Iterator[Source]:
        yield from in_place
        if self.folder and reference.bytes is not None:
            for path in self._files:
                if path.is_file() and path.stat().st_size == reference.bytes:
                    yield find_source(path.absolute(), Path())
        elif self.folder:
            folders = {parent for path in self._files for parent in path.parents if parent.is_relative_to(self.folder)}
            for folder in sorted(folders):
                yield from _existing([Path(name).name for name in reference.names], folder)

    @cached_property
    def _files(self) -> list[Path]:
        return sorted(files_under(self.folder)) if self.folder else []


def _existing(names: list[str], folder: Path) -> Iterator[Source]:
    with contextlib.suppress(Error):
        if names:
            yield find_source(names, folder)
