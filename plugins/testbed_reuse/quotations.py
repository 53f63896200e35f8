"""Which words stand inside quotation marks.

Marks are not paired, since excerpts and quotations of several paragraphs leave some open. Each one opens or closes by
where it stands in its word, and a quotation runs from a mark that opens to the next mark.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from testbed.formats import ranges, to_arrow, to_numpy

OPEN, CLOSED = 1, 2
"""A word is in a quotation that the next mark does not close, or in one that it does."""
_LONGEST = 300  # words; a mark that nothing follows within so many is a stray one
_SIGN = r"[^\pL\pN]"
_OPENS = rf'(?:^|[^\pL\pN.,!?…])["“”„«»]{_SIGN}{{0,3}}[\pL\pN]|^{_SIGN}*[“„«]{_SIGN}*$|[「『]'
_CLOSES = rf'[\pL\pN]{_SIGN}*["“”«»](?:$|{_SIGN})|^{_SIGN}*[”»]{_SIGN}*$|[」』]'
# The single mark is also the apostrophe, so it counts only at the edge of a word, and must be closed.
_OPENS_SINGLE, _CLOSES_SINGLE = r"^[(\[]?['‘]\pL", rf"[^s]['’]{_SIGN}*$|s['’][.,;]"


def quoted(words: pa.Array, offsets: np.ndarray) -> np.ndarray:
    """Return for each word 0, `OPEN` or `CLOSED`. Text `i` has the words `offsets[i]:offsets[i + 1]`."""
    places = np.flatnonzero(_has(words, "[\"“”„«»「」『』'‘’]"))
    marked, texts = words.take(to_arrow(places)), np.searchsorted(offsets, places, "right")
    opens, closes = _has(marked, _OPENS), _has(marked, _CLOSES)
    closes &= ~(opens & ~_has(marked, r"[\pL\pN]"))  # `”“` ends one quotation and starts the next
    alone = np.flatnonzero(_has(marked, rf'^{_SIGN}*"{_SIGN}*$') & ~opens & ~closes)  # these can only take turns
    opens[alone] = (np.arange(len(alone)) - np.searchsorted(texts[alone], texts[alone])) % 2 == 0
    closes[alone] = ~opens[alone]
    single = _has(marked, _OPENS_SINGLE), _has(marked, _CLOSES_SINGLE)
    inside = np.zeros(len(words), np.int8)
    for starts, ends, must_close in (opens, closes, False), (*single, True):
        marks = np.flatnonzero(starts != ends)  # a word that does both is a quotation of no weight
        first, last = marks[:-1], marks[1:]
        lengths = places[last] - places[first] + ends[last]
        kept = starts[first] & (texts[first] == texts[last]) & (lengths <= _LONGEST) & (ends[last] | (not must_close))
        inside[ranges(places[first][kept], lengths[kept])] = np.repeat(
            np.where(ends[last], CLOSED, OPEN)[kept], lengths[kept]
        )
    return inside


def _has(words: pa.Array, pattern: str) -> np.ndarray:
    return to_numpy(pc.match_substring_regex(words, pattern)).copy()
