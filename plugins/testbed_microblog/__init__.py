"""Microblog search: rankers for short posts, priors of quality, time and feedback, and dynamic expansion."""

import testbed


@testbed.hookimpl
def testbed_rankers() -> dict[str, str]:
    return {"boolean": "testbed_microblog.boolean:Boolean", "short-post": "testbed_microblog.short_post:ShortPost"}


@testbed.hookimpl
def testbed_query_models() -> dict[str, str]:
    return {"dynamic": "testbed_microblog.dynamic:Dynamic"}


@testbed.hookimpl
def testbed_priors() -> dict[str, str]:
    return {
        "burst": "testbed_microblog.burst:Burst",
        "capitalisation": "testbed_microblog.style:Capitalisation",
        "coverage": "testbed_microblog.coverage:Coverage",
        "emoticons": "testbed_microblog.style:Emoticons",
        "english": "testbed_microblog.style:English",
        "feedback": "testbed_microblog.feedback:Feedback",
        "followers": "testbed_microblog.audience:Followers",
        "hashtags": "testbed_microblog.marks:Hashtags",
        "length": "testbed_microblog.style:Length",
        "links": "testbed_microblog.marks:Links",
        "phrases": "testbed_microblog.phrases:Phrases",
        "rare-words": "testbed_microblog.style:RareWords",
        "recency": "testbed_microblog.recency:Recency",
        "reply": "testbed_microblog.marks:Reply",
        "reposts": "testbed_microblog.audience:Reposts",
        "retweet": "testbed_microblog.marks:Retweet",
        "shouting": "testbed_microblog.style:Shouting",
    }
