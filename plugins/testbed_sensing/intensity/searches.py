"""Tell the results of a keyword search from a sample of all posts. Ours.

In a search, the posts that are no hits rise and fall with the hits, so the hits' share is flat whatever the truth.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence

from testbed.formats import LINK, MENTION

SAMPLE = 2000
"""The posts of each class that are enough to look at."""
_COVERED = 0.9
_MOST_WORDS = 5
_EVERYDAY_WORDS = 200
_WORD = re.compile(r"[^\W\d_]{3,}")


def search_words(hits: Sequence[str], others: Sequence[str]) -> list[str]:
    """Return a few words of which nine in ten hits and nine in ten other posts have one, if there are such."""
    from wordfreq import top_n_list

    everyday = set(top_n_list("en", _EVERYDAY_WORDS, "small"))
    left = [[_words(text) - everyday for text in texts] for texts in (hits, others)]
    found: list[str] = []
    while len(found) < _MOST_WORDS:
        in_hits, in_others = (Counter(word for post in posts for word in post) for posts in left)
        if not (shared := sorted(in_hits.keys() & in_others.keys())):
            break
        found.append(max(shared, key=lambda word: in_hits[word] / len(hits) + in_others[word] / len(others)))
        left = [[post for post in posts if found[-1] not in post] for posts in left]
        if max(len(left[0]) / len(hits), len(left[1]) / len(others)) <= 1 - _COVERED:
            return found
    return []


def _words(text: str) -> set[str]:
    """Mentions are left out: posts to one account are a population, of which a share can be taken."""
    return set(_WORD.findall(MENTION.sub(" ", LINK.sub(" ", text)).casefold()))
