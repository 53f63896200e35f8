"""The conversation prior (Carter, Tsagkias and Weerkamp, DIR 2011)."""

from testbed_language.keys import matches
from testbed_language.priors.base import Context, LanguagePrior, Votes


class Conversation(LanguagePrior):
    """Expect the language of the post that this one replies to."""

    def votes(self, context: Context) -> Votes:
        stream = context.stream
        replies, parents = matches(stream.reply_to, stream.ids)
        # A reply may share its second with the post that it answers, which is still the earlier of the two.
        known = (stream.moments[parents] >= 0) & (stream.moments[parents] <= stream.moments[replies])
        known &= parents != replies
        return Votes(replies[known], context.predicted[parents[known]])
