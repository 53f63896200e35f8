"""Language codes, in one spelling."""

import functools
import re

UNDETERMINED = "und"
"""The code of a text whose language is not known, or that has none."""
# Twitter's old codes, codes for a variety where we use the whole, and the codes for "no language".
_ALIASES = {"in": "id", "iw": "he", "fil": "tl", "nb": "no", "hbs": "sh"} | dict.fromkeys(
    ("zxx", "qam", "qct", "qht", "qme", "qst"), UNDETERMINED
)


@functools.lru_cache(1024)
def language_code(label: str) -> str:
    """Return a label in lower case, and a code without its region or script: `en` for `EN` and for `en-GB`."""
    label = label.strip().lower()
    if tagged := re.fullmatch(r"([a-z]{2,3})(?:[-_][a-z]{4})?(?:[-_](?:[a-z]{2}|\d{3}))?", label):
        label = tagged[1]
    return _ALIASES.get(label, label)
