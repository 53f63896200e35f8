"""The names of columns: what a reader looks for, and the other ways in which files spell it."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from testbed.core.errors import InputError
from testbed.formats.opening import limits


def folded(name: object) -> str:
    """Return a column's name in lower case, with single spaces."""
    return " ".join(unicodedata.normalize("NFKC", str(name)).replace("\ufeff", "").lower().split())


def key_of(name: object) -> str:
    """Return what the spellings of one name share: `Profile Location`, `profile_location` and `profileLocation`."""
    return re.sub(r"(?<=.)[ _-]", "", folded(name))


def column_names(options: Iterable[str] | None) -> dict[str, str]:
    """Turn a command's `--column` options, such as `time=created_at`, into the `rename` of a reader."""
    rename = {}
    for option in options or ():
        name, _, given = option.partition("=")
        if not name.strip() or not given.strip():
            raise InputError(f"name a column as STANDARD=YOURS, such as time=created_at, not {option!r}")
        rename[folded(name)] = given.strip()
    return rename


def listed(names: Iterable[str], most: int = 20) -> str:
    """Return the first few names, for a message."""
    names = list(names)
    return ", ".join(repr(name[:40]) for name in names[:most]) + ", ..." * (len(names) > most) or "none"


@dataclass(frozen=True)
class Names:
    """The columns that a reader wants, under their standard names."""

    need: Sequence[str] = ()
    aliases: Mapping[str, Sequence[str]] = field(default_factory=dict)  # other usual names, the best first
    rename: Mapping[str, str] = field(default_factory=dict)  # the user's own, which must be there
    bare: Sequence[str] = ()  # the columns of a file with no header, if there may be such
    layouts: Mapping[bytes, Sequence[str]] = field(default_factory=dict)  # other `bare`s, by how such a file starts

    @property
    def given(self) -> tuple[str, ...]:
        """The user's own names, which may be paths into nested records."""
        return tuple(self.rename.values())

    @cached_property
    def known(self) -> set[str]:
        """The keys of all the names that mark a row as the header."""
        others = [other for others in self.aliases.values() for other in others]
        return {key_of(name) for name in (*self.need, *self.aliases, *others, *self.rename.values(), *self.bare)}

    def standard_name(self, name: str) -> str:
        """Return the standard name for which this is an alias, or else the name itself, folded."""
        standard = (own for own, others in self.aliases.items() if key_of(name) in map(key_of, others))
        return next(standard, folded(name))

    def positions(self, header: Sequence[str]) -> dict[str, int]:
        """Return the position in a header of each standard column that it has."""
        position = {key_of(name): place for place, name in reversed(list(enumerate(header)))}
        found = {name: position[key_of(given)] for name, given in self.rename.items() if key_of(given) in position}
        for name in dict.fromkeys((*self.need, *self.aliases)):
            places = [position.get(key_of(spelling)) for spelling in (name, *self.aliases.get(name, ()))]
            free = [place for place in places if place is not None and place not in found.values()]
            if free and name not in self.rename:
                found[name] = free[0]
        return found

    def standard(self, header: Sequence[str], path: Path | None, line: int | None = None) -> dict[str, int]:
        """Return the position of each column to keep, under its standard or folded name. Unnamed ones are left out."""
        if len(header) > limits.COLUMNS:
            raise InputError(f"a table may have at most {limits.COLUMNS:,} columns", path, line)
        name_at = {place: folded(name) for name, place in self.positions(header).items()}
        replaced = set(map(key_of, self.rename))
        columns: dict[str, int] = {}
        for place, written in enumerate(header):
            name = name_at.get(place) or ("" if key_of(written) in replaced else folded(written))
            if name in columns:
                raise InputError(f"two columns are called {name!r}", path, line)
            if name:
                columns[name] = place
        return columns

    def check(self, columns: Sequence[str], path: Path | None) -> None:
        """Refuse a table that lacks a column which the reader needs or the user has named."""
        keys = set(map(key_of, columns))
        for name in (*self.rename, *self.need):
            if key_of(name) not in keys:
                spellings = [self.rename[name]] if name in self.rename else [name, *self.aliases.get(name, ())[:3]]
                wanted = " or ".join(map(repr, spellings))
                raise InputError(f"there is no column {wanted}; the columns are {listed(columns)}", path)
