"""The author prior (Carter, Tsagkias and Weerkamp, DIR 2011)."""

from testbed_language.keys import keys_of
from testbed_language.priors.base import Context, LanguagePrior, Votes


class Author(LanguagePrior):
    """Expect the languages of the author's earlier posts."""

    def votes(self, context: Context) -> Votes:
        (authors,) = keys_of(context.stream.authors)
        return context.earlier(authors, authors)
