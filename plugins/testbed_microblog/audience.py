"""How many people a post reached (Massoudi, Tsagkias, de Rijke and Weerkamp, ECIR 2011)."""

from __future__ import annotations

import logging
from typing import ClassVar

import numpy as np
from pydantic import Field

import testbed
from testbed_microblog.posts import PostPrior, field_among, stored

log = logging.getLogger("testbed")


class _Count(PostPrior):
    """ln(1 + a count), where a blank is 0. If no post has the field, a learned weight is 0 and any other an error."""

    usual_fields: ClassVar[tuple[str, ...]]

    field: str | None = Field(default=None, description="The field that has the count, if not one of the usual ones.")

    def log_values(self, candidates: testbed.Candidates) -> np.ndarray:
        index = candidates.index
        if self.field or field_among(index, self.usual_fields):
            return super().log_values(candidates)
        lack = f"no document has the field {' or '.join(self.usual_fields)}"
        if self.weight not in ("learn", 0):
            raise testbed.Error(f"{lack}. Name one of theirs with `field`: {', '.join(index.fields)}.")
        index.remember(lack, lambda: log.info("%s, so the %s counts for nothing", lack, self))
        return np.zeros(len(candidates.run.docs))

    def of_posts(self, index: testbed.Index, docs: np.ndarray) -> np.ndarray:
        field = self.field.lower() if self.field else str(field_among(index, self.usual_fields))
        try:
            counts = np.nan_to_num(stored(index, docs, field, "count").numbers("count"))
        except testbed.InputError as error:
            raise testbed.Error(f"the documents' field {field!r} must hold numbers: {error.cause}") from None
        if (counts < 0).any():
            doc = index.ids[int(docs[counts.argmin()])].as_py()
            raise testbed.Error(f"the document {doc!r} has {counts.min():g} under {field!r}; a count cannot be below 0")
        return np.log1p(counts)


class Reposts(_Count):
    """ln(1 + how often the post was reposted)."""

    usual_fields: ClassVar[tuple[str, ...]] = ("reposts", "retweets", "retweet_count", "repost_count")


class Followers(_Count):
    """ln(1 + the author's number of followers)."""

    usual_fields: ClassVar[tuple[str, ...]] = ("followers", "followers_count", "follower_count", "user_followers")
