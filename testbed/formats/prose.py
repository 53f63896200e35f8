"""Text files that hold one article each, told apart from tables and topic files that were saved as `.txt`."""

import re
from typing import Any

from testbed.core.errors import InputError
from testbed.formats.opening.files import read_text
from testbed.identity.sources import files_of

_SUFFIX = re.compile(r"(?i)\.(txt|md)(\.\w+)?$")
_RECORDS = re.compile(
    r"""(?im)\s*(?:<(?:doc\b|top|\?xml)|\{\s*"|\[\s*\{|\S+\t|(?:.*[,;|\t])?"?(?:title|text)"?(?:[,;|\t]|\r?$))"""
)


def read_prose(source: Any, encoding: str = "utf-8") -> dict[str, str] | None:
    """Return each file's text under its name, or its path where names repeat; or None if any file holds records."""
    paths = files_of(source)
    if not all(_SUFFIX.search(path.name) for path in paths):
        return None
    texts = [read_text(path, encoding=encoding) for path in paths]
    if any(map(_RECORDS.match, texts)):
        return None
    if not any(map(str.strip, texts)):
        raise InputError("it has no text", source)
    names = [_SUFFIX.sub("", path.name) for path in paths]
    return dict(zip(names if len(set(names)) == len(names) else map(str, paths), texts, strict=True))
