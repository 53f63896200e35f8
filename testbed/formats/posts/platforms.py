"""Which platform wrote a JSON record. A platform's reader is imported only when one of its records is met."""

import importlib
from collections.abc import Mapping
from typing import Any

_TWEET_KEYS = frozenset("id_str edit_history_tweet_ids referenced_tweets public_metrics retweeted_status".split())
_ENTITIES = frozenset(("hashtags", "urls", "user_mentions", "mentions"))
_NOTICES = "delete limit scrub_geo status_withheld user_withheld disconnect warning".split()
_PAGE_KEYS = "data includes meta errors matching_rules __twarc statuses search_metadata tweet".split()
TWITTER_ENVELOPE = frozenset(_NOTICES + _PAGE_KEYS)


def _is_from_twitter(value: Mapping[str, Any]) -> bool:
    """Say whether a record is a tweet, a page of them, or a notice in a stream of them."""
    if value.keys() <= TWITTER_ENVELOPE:
        return bool(value) and all(isinstance(part, dict | list) for part in value.values())
    user, entities = (own if isinstance(own := value.get(key), dict) else {} for key in ("user", "entities"))
    nested = "created_at" in value and ("screen_name" in user or not _ENTITIES.isdisjoint(entities))
    return nested or not _TWEET_KEYS.isdisjoint(value)


# A test of a record, and the module whose `posts_in(record)` returns its flat posts. The first test to pass counts.
PLATFORMS = [
    (_is_from_twitter, "testbed.formats.posts.twitter"),
]


def flattened(record: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    """Return the posts in a platform's record, or else the record itself."""
    for wrote, reader in PLATFORMS:
        if wrote(record):
            return importlib.import_module(reader).posts_in(record)
    return [record]
