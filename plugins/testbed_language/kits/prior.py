"""A language prior."""

import numpy as np

from testbed_language.keys import Keys
from testbed_language.priors.base import Context, LanguagePrior, Votes


class Example(LanguagePrior):
    """Expect the languages of all earlier posts, whoever wrote them."""

    def votes(self, context: Context) -> Votes:
        posts = np.arange(len(context.predicted))
        everybody = Keys(posts, np.zeros_like(posts))  # posts that share a key vote on each other
        return context.earlier(everybody, everybody)
