"""The mention prior (Carter, Tsagkias and Weerkamp, DIR 2011)."""

import pyarrow.compute as pc

from testbed.formats import to_numpy
from testbed_language.keys import keys_of
from testbed_language.priors.base import Context, LanguagePrior, Votes
from testbed_language.prose import holds


class Mention(LanguagePrior):
    """Expect the languages of the earlier posts of the users that the post mentions."""

    def votes(self, context: Context) -> Votes:
        if not to_numpy(pc.binary_length(context.stream.authors)).any() or not holds(context.stream.texts, "@＠"):
            return context.no_votes()
        return context.earlier(*keys_of(context.stream.authors, context.stream.mentions))
