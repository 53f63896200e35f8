"""The running text of a post: what is left without the parts that belong to no language."""

import pyarrow as pa
import pyarrow.compute as pc

_NOT_PROSE = "|".join(
    (
        r"(?i:https?:|\bwww\.|\bpic\.twitter\.com)[^\s\pZ\p{Han}\p{Hiragana}\p{Katakana}]+",  # cut-off links too
        r"[@＠]\w+",
        r"[#＃][\pL\pM\pN_]+",
        r"&(?:amp|lt|gt|quot|nbsp);",
        r"\bRT\b",
    )
)


def prose(texts: pa.Array) -> pa.Array:
    """Remove links, mentions, hashtags, the retweet mark and HTML's escapes."""
    return pc.replace_substring_regex(texts, _NOT_PROSE, " ")
