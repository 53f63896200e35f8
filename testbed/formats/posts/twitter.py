"""Tweets as Twitter's API (v1.1 and v2), its archives and twarc write them."""

from collections.abc import Iterator, Mapping
from typing import Any

from testbed.formats.posts.fields import (
    KEY,
    REVISION,
    Post,
    Record,
    at,
    decoded,
    first,
    object_among,
    objects,
    texts,
    unescaped,
)
from testbed.formats.posts.platforms import TWITTER_ENVELOPE


def posts_in(value: Record) -> Iterator[Post]:
    """Yield the posts of a tweet or a page. A notice has none."""
    if not value.keys() <= TWITTER_ENVELOPE:
        yield _post(value, {}, {}), value
        return
    tweets = value.get("data") or value.get("statuses") or value.get("tweet") or []
    users, quoted = (
        {str(item.get("id")): item for item in objects(at(value, "includes", kind))} for kind in ("users", "tweets")
    )
    for tweet in objects(tweets if isinstance(tweets, list) else [tweets]):
        yield _post(tweet, users, quoted), tweet


def post_of_row(row: Record) -> dict[str, Any]:
    """Return a row of `twarc2 csv`, which names a column by its path, has lists as JSON, and escapes line breaks."""
    point, text = decoded(row.get("geo.coordinates.coordinates")), unescaped(row.get("text"))
    links = decoded(row.get("entities.urls"))
    return {
        "id": row.get("id"),
        "text": text and text.replace("\\n", "\n"),
        "time": row.get("time") or row.get("created_at"),
        "author": row.get("author.username") or row.get("author_id"),
        "reply_to": row.get("referenced_tweets.replied_to.id"),
        "repost_of": row.get("referenced_tweets.retweeted.id"),
        "urls": texts(*(at(link, "expanded_url") or link for link in links)) if isinstance(links, list) else [],
        "lat": at(point, 1) if isinstance(point, list) else None,
        "lon": at(point, 0) if isinstance(point, list) else None,
        "profile_location": row.get("author.location"),
        "reposts": row.get("public_metrics.retweet_count"),
        "followers": row.get("author.public_metrics.followers_count"),
    } | _version(row.get("id"), decoded(row.get("edit_history_tweet_ids")))


def _fullest(tweet: Record) -> Record:
    """Return the part of a tweet that holds its whole text, and the entities of that text."""
    return object_among(tweet.get("extended_tweet"), tweet.get("note_tweet")) or tweet


def _text(tweet: Record) -> str | None:
    return unescaped(_fullest(tweet).get("full_text") or _fullest(tweet).get("text"))


def _version(own: Any, history: Any) -> dict[str, Any]:
    """An edit has an id of its own, and lists those of all versions, the oldest first."""
    ids = list(map(str, history)) if isinstance(history, list) else []
    return {KEY: ids[0], REVISION: ids.index(str(own))} if str(own) in ids else {}


def _post(tweet: Record, users: Mapping[str, Any], included: Mapping[str, Any]) -> dict[str, Any]:
    get = tweet.get
    user = object_among(get("user"), get("author"), users.get(str(get("author_id"))))
    related = {str(item.get("type")): item for item in objects(get("referenced_tweets"))}
    repost_of = at(tweet, "retweeted_status", "id_str") or at(related, "retweeted", "id")
    # `twarc2 flatten` puts the retweeted tweet in place of the reference to it.
    original = object_among(get("retweeted_status"), included.get(str(repost_of)), related.get("retweeted"))
    text, whole = _text(tweet), _text(original)
    if whole and text and text.startswith("RT @"):  # a retweet's own text is cut short
        text = f"{text.partition(': ')[0]}: {whole}"
    links = objects(at(_fullest(original if whole else tweet), "entities", "urls"))
    point = at(tweet, "coordinates", "coordinates") or at(tweet, "geo", "coordinates", "coordinates")
    history = (
        get("edit_history_tweet_ids")
        or at(tweet, "edit_history", "edit_tweet_ids")
        or at(tweet, "edit_info", "initial", "editTweetIds")
    )
    return {
        "id": get("id_str") or get("id"),
        "text": text,
        "time": get("time") or get("created_at"),
        "author": user.get("screen_name") or user.get("username") or get("author_id") or user.get("id_str"),
        "reply_to": get("in_reply_to_status_id_str") or get("in_reply_to_status_id") or at(related, "replied_to", "id"),
        "repost_of": repost_of,
        "urls": [url for link in links if (url := link.get("expanded_url") or link.get("url"))] or get("urls") or [],
        "lat": first(at(point, 1), at(tweet, "geo", "coordinates", 0)),
        "lon": first(at(point, 0), at(tweet, "geo", "coordinates", 1)),
        "profile_location": user.get("location"),
        "time_zone": user.get("time_zone"),
        "reposts": first(get("retweet_count"), at(tweet, "public_metrics", "retweet_count")),
        "followers": first(user.get("followers_count"), at(user, "public_metrics", "followers_count")),
    } | _version(get("id_str") or get("id"), history)
