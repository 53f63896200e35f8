"""Mastodon: the statuses of its API and its streams, and the ActivityPub of an archive's `outbox.json`."""

from collections.abc import Iterator
from typing import Any

from testbed.formats.pages import parse_html
from testbed.formats.posts.fields import (
    KEY,
    MENTIONS,
    REVISION,
    Post,
    Record,
    at,
    decoded,
    object_among,
    objects,
    seconds,
    texts,
)


def posts_in(value: Record) -> Iterator[Post]:
    """Yield the posts of a status, an event, a page or an outbox. A boost that is only an address has none."""
    if "attributedTo" in value:
        yield _note(value, value), value
    elif "content" in value:
        yield _status(value), value
    elif "actor" in value:
        if "content" in (note := object_among(value.get("object"))):
            yield _note(note, value), note
    elif "event" in value:
        if value["event"] in ("update", "status.update") and (status := object_among(decoded(value["payload"]))):
            yield _status(status), status
    else:
        for name in ("orderedItems", "statuses", "ancestors", "descendants"):
            for item in objects(value.get(name)):
                yield from posts_in(item)


def post_of_row(row: Record) -> dict[str, Any]:
    """Return a status that was saved as a row, with its objects as they are, as JSON, or a column for each path."""
    status = {
        name: decoded(value) if name in ("account", "reblog", "mentions") else value for name, value in row.items()
    }
    for name in ("account", "reblog"):
        if inner := {path.partition(".")[2]: row[path] for path in row if path.startswith(f"{name}.") and row[path]}:
            status[name] = inner
    return _status(status)


def plain_text(markup: str) -> str:
    """Return the text of a status, with the whole of each link: the part that the page hides is text here."""
    return _text_and_links(markup)[0]


def _text_and_links(markup: Any) -> tuple[str, list[str]]:
    page = parse_html(str(markup or "").encode(errors="replace").decode())
    page.strip_tags(["script", "style"])
    for block in page.css("p, br, li, blockquote, pre, h1, h2, h3, h4"):
        block.insert_after("\n")
    links = [link.attributes.get("href") for link in page.css("a") if not link.text().startswith(("#", "@"))]
    return (page.body.text() if page.body else "").strip(), texts(*links)


def _status(status: Record) -> dict[str, Any]:
    """A boost has no content of its own, and holds the status that it boosts."""
    shown = object_among(status.get("reblog")) or status
    (text, links), account = _text_and_links(shown.get("content")), object_among(status.get("account"))
    return {
        "id": status.get("id"),
        "title": shown.get("spoiler_text") or None,
        "text": text,
        "time": status.get("created_at"),
        "author": account.get("acct") or account.get("username"),
        "lang": shown.get("language"),
        "reply_to": status.get("in_reply_to_id"),
        "repost_of": at(status, "reblog", "id"),
        "urls": links,
        "reposts": shown.get("reblogs_count"),
        "followers": account.get("followers_count"),
        MENTIONS: texts(*(user.get("acct") for user in objects(shown.get("mentions")))) or None,
        KEY: status.get("uri") or None,  # the same on every server, as the id is not
        REVISION: seconds(status.get("edited_at")),
    }


def _note(note: Record, activity: Record) -> dict[str, Any]:
    (text, links), boost = _text_and_links(note.get("content")), activity.get("type") == "Announce"
    named = [tag.get("name") for tag in objects(note.get("tag")) if tag.get("type") == "Mention"]
    return {
        "id": (activity if boost else note).get("id"),
        "title": note.get("summary") or None,
        "text": text,
        "time": (not boost and note.get("published")) or activity.get("published"),
        "author": _account(activity.get("actor") or note.get("attributedTo")),
        "lang": next(iter(object_among(note.get("contentMap"))), None),
        "reply_to": note.get("inReplyTo"),
        "repost_of": note.get("id") if boost else None,
        "urls": links,
        "reposts": at(note, "shares", "totalItems"),
        MENTIONS: [name.lstrip("@") for name in texts(*named)] or None,
        REVISION: seconds(note.get("updated")),
    }


def _account(actor: Any) -> Any:
    """`https://example.org/users/ann` is `ann@example.org`."""
    parts = str(actor).split("/")
    return f"{parts[4]}@{parts[2]}" if len(parts) == 5 and parts[3] == "users" else actor
