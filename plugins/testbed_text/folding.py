"""One spelling for all those that a reader takes for one word.

The text is taken apart into letters and marks (NFKD), which also undoes widths, ligatures and fancy fonts. Case is
folded, marks that a reader cannot see or that writers may leave out are dropped, variants of a letter become one, and
the rest is put together again. So `ＮＨＫ` is `nhk` and `İzmir` is `izmir`, while `café` keeps its accent.
"""

import functools
import re
from unicodedata import decimal, normalize

import regex

# These would decompose into letters or digits, and join their neighbour: `Lego™`, `1½`.
_SIGN = re.compile("[™℠№℃℉¼-¾⅐-⅞]")
_DROPPED = regex.compile(
    r"""[\p{Default_Ignorable_Code_Point}\p{Enclosing_Mark}]     # soft hyphens, joiners, marks of direction
    | [\p{Mn}&&[\u0591-\u074a\u08ca-\u08ff]] | \u0640            # Hebrew, Arabic and Syriac points; the tatweel
    | \u093c                                                     # Devanagari's nukta
    | (?<=[iı])\u0307                                            # what is left of İ
    | (?<=\p{Greek})\p{Mn}+                                      # Greek capitals are written without accents
    | (?<=[аеиоуыэюяіє]\u0308?)[\u0300\u0301] | (?<=е)\u0308     # stress in Cyrillic; ё
    """,
    regex.VERBOSE | regex.VERSION1,
)
_DIGIT = re.compile(r"[^\D0-9]")
_VARIANTS = {
    **dict.fromkeys("’ʼ׳", "'"),
    "ı": "i",  # both have the capital I
    "æ": "ae",
    "œ": "oe",
    "\u0326": "\u0327",  # Romanian ș is also typed as ş
    "\u0901": "\u0902",  # Devanagari's two signs for a nasal vowel
    "\u0671": "\u0627",  # alef wasla, alef
    "\u0629": "\u0647",  # teh marbuta, heh
    "\u0649": "\u064a",  # alef maksura, yeh
    "\u06cc": "\u064a",  # Persian and Arabic yeh
    "\u06a9": "\u0643",  # Persian and Arabic kaf
}


def fold(text: str, keep: str = "") -> str:
    """Return the text in its plain spelling. The letters in `keep` are not replaced by a variant."""
    if text.isascii():
        return text.lower()
    text = _SIGN.sub(_set_apart, text).replace("´", "'")
    text = _DROPPED.sub("", normalize("NFKD", normalize("NFKD", text).casefold()))
    return normalize("NFC", _DIGIT.sub(_ascii_digit, text).translate(_variants(keep)))


def _set_apart(sign: re.Match[str]) -> str:
    return f" {sign[0]} " if sign[0].isnumeric() else " "


def _ascii_digit(digit: re.Match[str]) -> str:
    return str(decimal(digit[0]))


@functools.cache
def _variants(keep: str) -> dict[int, str]:
    return {ord(letter): plain for letter, plain in _VARIANTS.items() if letter not in keep}
