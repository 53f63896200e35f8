"""Which format a file has, told from its first piece. Callers then import the one reader that it needs."""

import re
from typing import Literal

from testbed.formats.opening.files import PARQUET, Input

Format = Literal["parquet", "workbook", "sgml", "smart", "json", "jsonl", "text"]
SCRIPT = r"(?:window\.YTD\.[\w.]+|Grailbird\.data\.\w+)\s*=\s*"  # what an archive writes before its JSON
_JSON = re.compile(rb'\s*+(?:(?:#|//)[^\n]*\n\s*+)*+(?:(\{)\s*["}\']|\[\s*[{\]]|%b)' % SCRIPT.encode())


def format_of(file: Input, elements: str = "") -> Format:
    """Return a file's format. Only with `elements`, given as alternatives of a pattern, can it be SGML or SMART."""
    if not file.is_text:
        return "parquet" if file.head.startswith(PARQUET) else "workbook"
    if elements and re.match(rb"\s*\.I[ \t]+\S+\s*\n\.[A-Z]\s", file.head):
        return "smart"
    if elements and b"<" in (top := file.head[: 1 << 16]):
        found = re.search(rb"(?im)^[ \t]*+(?:<[^<>\n]*+>[ \t]*+){0,3}?<(?:%b)[\s>]" % elements.encode(), top)
        # Above the first element there may be markup or a title, but not the rows of a table.
        if found and (top.lstrip().startswith(b"<") or not re.search(rb'["\t]', top[: found.start()])):
            return "sgml"
    if not (start := _JSON.match(file.head)):
        return "text"
    end = file.head.find(b"\n", start.start(1))  # in JSON Lines, the first object has a line to itself
    return "jsonl" if start[1] and (end < 0 or file.head[:end].rstrip(b" \t,").endswith(b"}")) else "json"
