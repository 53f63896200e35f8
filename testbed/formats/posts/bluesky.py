"""Bluesky: Jetstream's events, the feeds, searches and threads of the API, and the records of a repository."""

from collections.abc import Iterator
from typing import Any

from testbed.formats.posts.fields import (
    HASHTAGS,
    MENTIONS,
    REVISION,
    Post,
    Record,
    at,
    object_among,
    objects,
    seconds,
    texts,
)

_POST = "app.bsky.feed.post"


def posts_in(value: Record) -> Iterator[Post]:
    """Yield the posts of an event, a page or a thread. Likes, deletions and other events have none."""
    if "time_us" in value:
        commit = object_among(value.get("commit"))
        if commit.get("collection") == _POST and (record := object_among(commit.get("record"))):
            uri = f"at://{value.get('did')}/{_POST}/{commit.get('rkey')}"
            yield _post(uri, record, {}, value["time_us"]) | {REVISION: seconds(value["time_us"])}, value
    elif value.get("$type") == _POST:
        yield _post(value.get("uri"), value, {}, None), value
    elif record := object_among(value.get("record"), value.get("value")):
        if "text" in record:
            post = _post(value.get("uri"), record, object_among(value.get("author")), value.get("indexedAt"))
            yield post | {"reposts": value.get("repostCount")}, value
    else:
        for post, own in posts_in(value["post"]) if isinstance(value.get("post"), dict) else ():
            yield _reposted(post, object_among(value.get("reason"))), own
        for name in ("feed", "posts", "records", "thread", "parent", "replies"):
            for item in objects(value.get(name)) or objects([value.get(name)]):
                yield from posts_in(item)


def _post(uri: Any, record: Record, author: Record, received: Any) -> dict[str, Any]:
    facets = objects(record.get("facets"))
    marked = [(feature, facet) for facet in facets for feature in objects(facet.get("features"))]
    card = at(record, "embed", "external", "uri") or at(record, "embed", "media", "external", "uri")
    tags = [feature.get("tag") for feature, _ in marked]
    tags += record["tags"] if isinstance(record.get("tags"), list) else []
    # A mention must be spelled as its user is where they are the author: by handle in the API, and by DID in a stream.
    named = [_slice(record, facet) if author.get("handle") else own["did"] for own, facet in marked if "did" in own]
    written = record.get("createdAt") or record.get("created_at")  # by the client, which may write anything
    return {
        "id": uri,
        "text": record.get("text"),
        "time": written if seconds(written) is not None else received,
        "author": author.get("handle") or author.get("did") or at(str(uri).split("/"), 2),
        "lang": at(record, "langs", 0),
        "reply_to": at(record, "reply", "parent", "uri"),
        "urls": texts(*(feature.get("uri") for feature, _ in marked), card),
        HASHTAGS: texts(*tags) or None,
        MENTIONS: texts(*named) or None,
    }


def _slice(record: Record, facet: Record) -> str | None:
    """Return the name that a facet marks. Its bounds count the bytes of UTF-8."""
    start, end = at(facet, "index", "byteStart"), at(facet, "index", "byteEnd")
    if not (isinstance(start, int) and isinstance(end, int)):
        return None
    return str(record.get("text")).encode(errors="replace")[start:end].decode(errors="replace").lstrip("@")


def _reposted(post: dict[str, Any], reason: Record) -> dict[str, Any]:
    """A feed shows a repost as the original, with who reposted it and when."""
    if not (by := object_among(reason.get("by"))):
        return post
    own = {"author": by.get("handle") or by.get("did"), "time": reason.get("indexedAt"), "reply_to": None}
    return post | own | {"id": reason.get("uri") or f"{post['id']}#{by.get('did')}", "repost_of": post["id"]}
