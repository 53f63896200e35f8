"""The running text of a post: what is left without the parts that belong to no language."""

import pyarrow as pa
import pyarrow.compute as pc

from testbed.formats import to_bytes

_REST_OF_LINK = r"[^\s\pZ\p{Han}\p{Hiragana}\p{Katakana}]+"  # of cut-off links too
# Each pattern with its signs. One that no text can match is not compiled, which takes milliseconds.
_NOT_PROSE = {
    rf"(?i:https?:|\bwww\.|\bpic\.twitter\.com){_REST_OF_LINK}": ("http", "www.", "pic.twitter"),
    r"[@＠]\w+": ("@", "＠"),
    r"[#＃][\pL\pM\pN_]+": ("#", "＃"),
    r"&(?:amp|lt|gt|quot|nbsp);": ("&",),
    r"\bRT\b": ("RT",),
}


def prose(texts: pa.Array) -> pa.Array:
    """Remove links, mentions, hashtags, the retweet mark and HTML's escapes."""
    written = _joined(texts)
    either_case = written + written.lower()
    patterns = [pattern for pattern, signs in _NOT_PROSE.items() if any(sign.encode() in either_case for sign in signs)]
    return pc.replace_substring_regex(texts, "|".join(patterns), " ") if patterns else texts


def holds(texts: pa.Array, signs: str) -> bool:
    """Say whether any of the texts has one of these characters."""
    written = _joined(texts)
    return any(sign.encode() in written for sign in signs)


def _joined(texts: pa.Array) -> bytes:
    data, offsets = to_bytes(texts)
    return data[offsets[0] : offsets[-1]].tobytes()
