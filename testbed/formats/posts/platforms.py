"""Which platform wrote a record or a table. A platform's reader is imported only when one of its records is met."""

import importlib
from collections.abc import Mapping, Sequence
from typing import Any

import pyarrow as pa

from testbed.formats.cells.columns import column_of, table_of
from testbed.formats.cells.names import folded
from testbed.formats.posts.fields import KEY, at

_TWEET_KEYS = frozenset("id_str edit_history_tweet_ids referenced_tweets public_metrics retweeted_status".split())
_ENTITIES = frozenset(("hashtags", "urls", "user_mentions", "mentions"))
_NOTICES = "delete limit scrub_geo status_withheld user_withheld disconnect warning".split()
_PAGE_KEYS = "data includes meta errors matching_rules __twarc statuses search_metadata tweet".split()
TWITTER_ENVELOPE = frozenset(_NOTICES + _PAGE_KEYS)
_V2_KEYS = frozenset(
    "id text created_at author_id author conversation_id geo lang source attachments entities context_annotations "
    "in_reply_to_user_id possibly_sensitive reply_settings withheld note_tweet edit_controls __twarc".split()
)
_MASTODON_PAGES = ({"accounts", "statuses", "hashtags"}, {"ancestors", "descendants"})


def _is_from_twitter(value: Mapping[str, Any]) -> bool:
    """Say whether a record is a tweet, a page of them, or a notice in a stream of them."""
    if value.keys() <= TWITTER_ENVELOPE:
        return bool(value) and all(isinstance(part, dict | list) for part in value.values())
    user, entities = (own if isinstance(own := value.get(key), dict) else {} for key in ("user", "entities"))
    nested = "created_at" in value and ("screen_name" in user or not _ENTITIES.isdisjoint(entities))
    return nested or not _TWEET_KEYS.isdisjoint(value)


def _is_bare_tweet(value: Mapping[str, Any]) -> bool:
    """API v2 gives only the fields that were asked for, so a tweet outside its page may have no sure mark."""
    if "text" not in value or ("geo" not in value and not value.keys() <= _V2_KEYS):
        return False
    located = at(value, "geo", "place_id") or at(value, "geo", "coordinates", "coordinates")
    ids = [value.get("id"), value.get("author_id", value.get("conversation_id"))]
    return bool(located) or (value.keys() <= _V2_KEYS and all(isinstance(own, str) and own.isdigit() for own in ids))


def _is_from_bluesky(value: Mapping[str, Any]) -> bool:
    if ("did" in value and "time_us" in value) or value.get("$type") == "app.bsky.feed.post":
        return True
    if value.keys() <= {"feed", "cursor", "posts", "hitsTotal", "records", "thread", "threadgate"}:
        page = value.get("feed", value.get("posts", value.get("records")))
        if page == []:
            return True
        value = at(page, 0) or value.get("thread") or {}
    uri = at(value, "post", "uri") or (at(value, "uri") if at(value, "record") or at(value, "value") else None)
    return isinstance(uri, str) and uri.startswith("at://")


def _is_from_mastodon(value: Mapping[str, Any]) -> bool:
    if "content" in value:
        markup = isinstance(value["content"], str) and value["content"].startswith("<p>")
        marked = markup and ('class="mention hashtag"' in value["content"] or "account" in value)
        return marked or "spoiler_text" in value or "attributedTo" in value or at(value, "account", "acct") is not None
    if "actor" in value:
        return "object" in value and "published" in value
    if "event" in value:
        return "payload" in value and value.keys() <= {"event", "payload", "stream"}
    return "orderedItems" in value or value.keys() in _MASTODON_PAGES


def _is_from_reddit(value: Mapping[str, Any]) -> bool:
    if "data" in value:
        return value.get("kind") in ("Listing", "t1", "t3", "more") or at(value, "data", 0, "subreddit") is not None
    return "selftext" in value or ("created_utc" in value and ("subreddit" in value or "link_id" in value))


def _is_from_telegram(value: Mapping[str, Any]) -> bool:
    if "messages" in value:
        dated = at(value, "messages", 0, "date") and at(value, "messages", 0, "type")
        return bool(dated) or (value["messages"] == [] and value.keys() >= {"type", "id"})
    return "date_unixtime" in value or isinstance(at(value, "chats", "list") or at(value, "left_chats", "list"), list)


# A test of a record, and the module whose `posts_in(record)` yields its posts. The first test to pass counts.
PLATFORMS = [
    (_is_from_mastodon, "mastodon"),
    (_is_from_reddit, "reddit"),
    (_is_from_bluesky, "bluesky"),
    (_is_from_telegram, "telegram"),
    (_is_from_twitter, "twitter"),
    (_is_bare_tweet, "twitter"),
]
# The columns that mark a table, and the module whose `post_of_row(row)` returns a post.
TABLES = [
    ({"author.username", "text"}, "twitter"),
    ({"referenced_tweets.retweeted.id", "text"}, "twitter"),
    ({"account.acct", "content"}, "mastodon"),
    ({"spoiler_text", "content"}, "mastodon"),
    ({"subreddit", "created_utc"}, "reddit"),
    ({"selftext"}, "reddit"),
]


def flattened(record: Mapping[str, Any], paths: Sequence[str] = ()) -> list[Mapping[str, Any]]:
    """Return the posts in a platform's record, or else the record itself. Of its objects, a post keeps only `paths`."""
    for wrote, platform in PLATFORMS:
        if wrote(record):
            return [_flat(platform, post, own, paths, record) for post, own in _reader(platform).posts_in(record)]
    return [record]


def standardised(table: pa.Table, paths: Sequence[str] = ()) -> pa.Table:
    """Return a platform's table as its posts, row for row, and any other as it is. Each has the columns of `paths`."""
    if any("." in path for path in paths):
        from testbed.formats.posts.paths import with_paths

        table = with_paths(table, paths)
    names = list(map(folded, table.column_names))
    platform = next((platform for marks, platform in TABLES if marks.issubset(names)), None)
    if platform is None or KEY in names or not len(table):
        return table
    rows, read = table.rename_columns(names).to_pylist(), _reader(platform).post_of_row
    posts = [_flat(platform, read(row), row, list(map(folded, paths)), row) for row in rows]
    fields = dict.fromkeys(name for post in posts for name in post)
    return table_of({name: column_of([post.get(name) for post in posts]) for name in fields})


def _reader(platform: str) -> Any:
    return importlib.import_module(f"testbed.formats.posts.{platform}")


def _flat(
    platform: str, fields: dict[str, Any], own: Mapping[str, Any], paths: Sequence[str], record: Mapping[str, Any]
) -> dict[str, Any]:
    """Return a post's standard fields, and after them those of its own that hold no objects."""
    post = {name: value for name, value in fields.items() if value is not None}
    post[KEY] = f"{platform} {key}" if (key := post.get(KEY, post.get("id"))) not in (None, "") else None
    for name, value in own.items():
        if name not in post and not isinstance(at(value, 0) if isinstance(value, list) else value, dict):
            post[name] = value
    post.setdefault("platform", platform)
    for path in paths:
        from testbed.formats.posts.paths import value_at

        if path not in post and (found := [v for part in (own, record) if (v := value_at(part, path)) is not None]):
            post[path] = found[0]
    return post
