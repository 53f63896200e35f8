"""Telegram: the `result.json` that Telegram Desktop exports, of one chat or of an account."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from testbed.formats.posts.fields import REVISION, Post, Record, at, objects, seconds, texts


def posts_in(value: Record) -> Iterator[Post]:
    """Yield the messages of all chats. Notices, such as that someone joined, are no posts."""
    chats = [*objects(at(value, "chats", "list")), *objects(at(value, "left_chats", "list"))]
    chats = chats or [dict(value) if "messages" in value else {"messages": [dict(value)]}]
    messages = [(chat, own) for chat in chats for own in objects(chat.get("messages"))]
    messages = [(chat, own) for chat, own in messages if own.get("type", "message") == "message"]
    bearers = Counter(name for name, _ in {(str(own.get("from")), str(own.get("from_id"))) for _, own in messages})
    for chat, message in messages:
        name, sender = message.get("from"), message.get("from_id")
        author = f"{name} ({sender})" if name and bearers[str(name)] > 1 else name or sender
        yield _post(message, chat) | {"author": author}, message


def _post(message: Record, chat: Record) -> dict[str, Any]:
    """The text is a string, or a list of strings and of parts with a type. `date` is in the exporter's local time."""
    parts = message["text"] if isinstance(message.get("text"), list) else [message.get("text")]
    links = [part.get("text") if part.get("type") == "link" else part.get("href") for part in objects(parts)]
    prefix = f"{chat['id']}/" if "id" in chat else ""  # each chat numbers its messages from 1
    parent = None if "reply_to_peer_id" in message else message.get("reply_to_message_id")
    return {
        "id": f"{prefix}{message['id']}" if "id" in message else None,
        "text": "".join(str((part.get("text") if isinstance(part, dict) else part) or "") for part in parts),
        "time": message.get("date_unixtime") or message.get("date"),
        "reply_to": parent and f"{prefix}{parent}",
        "urls": texts(*links),
        "chat": chat.get("name"),
        REVISION: seconds(message.get("edited_unixtime")),
    }
