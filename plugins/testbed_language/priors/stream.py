"""The stream prior (*ours*): how common each language is here."""

from typing import ClassVar

import numpy as np
from pydantic import Field

from testbed_language.priors.base import Context, LanguagePrior, Votes

_POSTS_A_VOTE = 100
"""A few posts say little about a stream, so it takes this many to count as one text."""
_GROWTH = 1.2
"""The shares are worked out anew each time that the stream has grown by this factor."""


class WholeStream(LanguagePrior):
    """Expect each language as often as in all earlier posts, whoever wrote them."""

    base_rate: ClassVar[bool] = True

    sharpness: float = Field(default=1.0, ge=1, le=10, description="The power to which the shares are raised.")

    def votes(self, context: Context) -> Votes:
        """Read the posts in spans of time, each in the light of those before it (online EM for the shares)."""
        moments, model = context.stream.moments, context.model
        posts = np.flatnonzero(moments >= 0)
        _, spans = np.unique(np.floor(np.log1p(moments[posts]) / np.log(_GROWTH)), return_inverse=True)
        counts = np.zeros((spans.max(initial=0) + 2, context.predicted.shape[1]), np.float32)
        weights = self.weight * len(model.languages) * (1 if model.lift is None else model.lift)
        for span, earlier in enumerate(counts[:-1]):
            gain = 1 + weights * earlier / (earlier.sum() + 1)
            text = context.predicted[posts[spans == span]]
            counts[span + 1] = earlier + (1 / np.maximum(text @ gain, 1)) @ text * gain / _POSTS_A_VOTE
        return Votes(posts, counts[spans])
