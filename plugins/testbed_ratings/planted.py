"""Planted items and comments, whose telling words are known."""

from __future__ import annotations

import itertools
import math
import random
from typing import Any

PRAISE = ("brilliant", "masterpiece", "moving", "gripping", "superb")
BLAME = ("boring", "awful", "mess", "dull", "waste")
Records = list[dict[str, Any]]

_FILLER = [f"word{number}" for number in range(3000)]
_ZIPF = list(itertools.accumulate(1 / rank for rank in range(1, len(_FILLER) + 1)))


def planted(items: int, comments: int, seed: int = 0) -> tuple[Records, Records]:
    """Return items, and about `comments` posts for each in the channels `twitter` and `youtube`.

    Half of the posts have a word of `PRAISE` or `BLAME`, by the item's rating. Each item also has its own name and
    favourite words, which say nothing about other items, and likes that follow its rating loosely.
    """
    draw, table, posts = random.Random(seed), list[dict[str, Any]](), list[dict[str, Any]]()
    for number in range(items):
        name, quality, views = f"film{number}", draw.gauss(0, 1), draw.lognormvariate(12, 1)
        likes = views / 100 * math.exp(0.3 * quality + draw.gauss(0, 0.4))
        rating = round(min(10, max(1, 6.4 + quality)), 1)
        table.append(
            {"id": name, "rating": rating, "views": int(views), "likes": int(likes), "dislikes": int(views / 900)}
        )
        own = [name, *draw.choices(_FILLER, k=5)]
        for _ in range(max(1, round(comments * draw.lognormvariate(-0.25, 0.7)))):
            words = [*draw.choices(_FILLER, cum_weights=_ZIPF, k=10), draw.choice(own)]
            if draw.random() < 0.5:
                words.append(draw.choice(PRAISE if draw.random() < 1 / (1 + math.exp(-quality)) else BLAME))
            posts.append({"item": name, "channel": draw.choice(("twitter", "youtube")), "text": " ".join(words)})
    return table, posts
