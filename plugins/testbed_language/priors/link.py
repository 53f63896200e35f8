"""The link prior (Carter, Tsagkias and Weerkamp, DIR 2011)."""

import numpy as np

from testbed.formats import to_arrow
from testbed_language.keys import matches
from testbed_language.priors.base import Context, LanguagePrior, Votes


class Link(LanguagePrior):
    """Expect the languages of the pages that the post links to, from a file of pages. Nothing is fetched."""

    def votes(self, context: Context) -> Votes:
        stream = context.stream
        if not len(stream.pages.urls):
            return context.no_votes()
        posts, pages = matches(stream.links, stream.pages.urls)
        linked, codes = np.unique(pages, return_inverse=True)
        reading = context.model.read(stream.pages.texts.take(to_arrow(linked)))
        return Votes(posts, reading.probabilities[codes])
