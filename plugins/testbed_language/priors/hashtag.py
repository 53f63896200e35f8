"""The hashtag prior (Carter, Tsagkias and Weerkamp, DIR 2011)."""

from testbed_language.keys import keys_of
from testbed_language.priors.base import Context, LanguagePrior, Votes
from testbed_language.prose import holds


class Hashtag(LanguagePrior):
    """Expect the languages of earlier posts with the same hashtags."""

    def votes(self, context: Context) -> Votes:
        if not holds(context.stream.texts, "#＃"):
            return context.no_votes()
        (hashtags,) = keys_of(context.stream.hashtags)
        return context.earlier(hashtags, hashtags)
