"""What kind of post it is. `Links` is from Massoudi, Tsagkias, de Rijke and Weerkamp (ECIR 2011); the rest are ours."""

from __future__ import annotations

import numpy as np

import testbed
from testbed_microblog.posts import PostPrior, field_among, listed_links, matches, occurrences, stored

LINK = r"(?i:https?://|\bwww\.|\bpic\.twitter\.com/)\S+"
_REPLY_FIELDS = ("reply_to", "in_reply_to_status_id_str", "in_reply_to_status_id", "in_reply_to_id", "parent_id")


class Links(PostPrior):
    """1 for a post with a link, in its text or its field `urls`."""

    def of_posts(self, index: testbed.Index, docs: np.ndarray) -> np.ndarray:
        return matches(index.texts(docs), LINK) | matches(listed_links(index, docs), r"\S")


class Hashtags(PostPrior):
    """ln(1 + the post's number of hashtags)."""

    def of_posts(self, index: testbed.Index, docs: np.ndarray) -> np.ndarray:
        return np.log1p(occurrences(index.texts(docs), r"(?:^|\s)[#＃]\d*[\pL_][\pL\pM\pN_]*"))


class Reply(PostPrior):
    """−1 for a reply: a post that starts with a mention, or has the field `reply_to`."""

    def of_posts(self, index: testbed.Index, docs: np.ndarray) -> np.ndarray:
        return -1.0 * (matches(index.texts(docs), r"^\s*[@＠]\w") | _names_a_post(index, docs, _REPLY_FIELDS))


class Retweet(PostPrior):
    """−1 for a post that starts with `RT` or has the field `repost_of`; −½ for one that has `RT` after a comment."""

    def of_posts(self, index: testbed.Index, docs: np.ndarray) -> np.ndarray:
        texts = index.texts(docs)
        plain = matches(texts, r"(?i)^\s*rt[\s:@]") | _names_a_post(index, docs, ("repost_of",))
        return np.where(plain, -1.0, -0.5 * matches(texts, r"(?i)\srt[\s:@]"))


def _names_a_post(index: testbed.Index, docs: np.ndarray, fields: tuple[str, ...]) -> np.ndarray:
    if (field := field_among(index, fields)) is None:
        return np.zeros(len(docs), bool)
    return matches(stored(index, docs, field, "reply_to").text("reply_to"), r"\S")
