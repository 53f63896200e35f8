"""Tweets as Twitter's API (v1.1 and v2) and its archives write them, turned into flat posts."""

from collections.abc import Mapping
from typing import Any

from testbed.formats.posts.platforms import TWITTER_ENVELOPE


def posts_in(value: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    """Return the posts of a tweet or a page. A notice has none."""
    if not value.keys() <= TWITTER_ENVELOPE:
        return [_post(value, {}, {})]
    tweets = value.get("data") or value.get("statuses") or value.get("tweet") or []
    users, quoted = (
        {str(item.get("id")): item for item in _objects(_at(value, "includes", kind))} for kind in ("users", "tweets")
    )
    return [_post(tweet, users, quoted) for tweet in _objects(tweets if isinstance(tweets, list) else [tweets])]


def _at(value: Any, *path: str | int) -> Any:
    """Follow keys and positions as far as they lead."""
    try:
        for step in path:
            value = value[step]
    except (LookupError, TypeError):
        return None
    return value


def _objects(items: Any) -> list[dict[str, Any]]:
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []


def _first(*values: Any) -> Any:
    return next((value for value in values if value is not None), None)


def _fullest(tweet: Mapping[str, Any]) -> Mapping[str, Any]:
    """Return the part of a tweet that holds its whole text, and the entities of that text."""
    return next(iter(_objects([tweet.get("extended_tweet"), tweet.get("note_tweet")])), tweet)


def _text(tweet: Mapping[str, Any]) -> str | None:
    text = _fullest(tweet).get("full_text") or _fullest(tweet).get("text")
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&") if isinstance(text, str) else None


def _post(tweet: Mapping[str, Any], users: Mapping[str, Any], included: Mapping[str, Any]) -> dict[str, Any]:
    get = tweet.get
    user = next(iter(_objects([get("user"), get("author"), users.get(str(get("author_id")))])), {})
    related = {str(item.get("type")): item for item in _objects(get("referenced_tweets"))}
    repost_of = _at(tweet, "retweeted_status", "id_str") or _at(related, "retweeted", "id")
    original = next(iter(_objects([get("retweeted_status"), included.get(str(repost_of))])), None)
    text = _text(tweet)
    if original and text and text.startswith("RT @") and _text(original):  # a retweet's own text is cut short
        text = f"{text.partition(': ')[0]}: {_text(original)}"
    links = _objects(_at(_fullest(original or tweet), "entities", "urls"))
    point = _at(tweet, "coordinates", "coordinates") or _at(tweet, "geo", "coordinates", "coordinates")
    standard = {
        "id": get("id_str") or get("id"),
        "text": text,
        "time": get("time") or get("created_at"),
        "author": user.get("screen_name") or user.get("username") or get("author_id") or user.get("id_str"),
        "reply_to": get("in_reply_to_status_id_str")
        or get("in_reply_to_status_id")
        or _at(related, "replied_to", "id"),
        "repost_of": repost_of,
        "urls": [url for link in links if (url := link.get("expanded_url") or link.get("url"))] or get("urls") or [],
        "lat": _first(_at(point, 1), _at(tweet, "geo", "coordinates", 0)),
        "lon": _first(_at(point, 0), _at(tweet, "geo", "coordinates", 1)),
        "profile_location": user.get("location"),
        "time_zone": user.get("time_zone"),
        "reposts": _first(get("retweet_count"), _at(tweet, "public_metrics", "retweet_count")),
        "followers": _first(user.get("followers_count"), _at(user, "public_metrics", "followers_count")),
    }
    plain = {key: value for key, value in tweet.items() if not isinstance(value, dict | list)}
    return {name: value for name, value in standard.items() if value is not None} | {
        key: value for key, value in plain.items() if standard.get(key) is None
    }
