"""What the commands `testbed language` and `testbed usage` do, for Python."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from testbed.formats import read_posts, to_frame
from testbed_language.identifier import MIN_CONFIDENCE, Identifier
from testbed_language.labeller import recommended
from testbed_language.stream import Stream, read_labelled, read_pages
from testbed_language.world import name_of

if TYPE_CHECKING:
    from testbed_language.habits import Usage

_MOST_NAMED = 8


@dataclass(frozen=True, repr=False)
class LabelledPosts:
    """Each post's `id`, `lang` and `confidence`, with `name` and `text` if they were asked for."""

    columns: dict[str, list[Any]]

    def records(self) -> list[dict[str, Any]]:
        """Return a dictionary for each post."""
        return [dict(zip(self.columns, row, strict=True)) for row in zip(*self.columns.values(), strict=True)]

    def to_frame(self) -> Any:
        """Return a pandas frame with a row for each post."""
        return to_frame(self.columns)

    def __repr__(self) -> str:
        counts = Counter(self.columns["lang"])
        named = [f"{name_of(code)} {count:,}" for code, count in counts.most_common(_MOST_NAMED)]
        if rest := sum(count for _, count in counts.most_common()[_MOST_NAMED:]):
            named.append(f"others {rest:,}")
        return f"Posts by language: {', '.join(named)}"


def label(
    posts: Any,
    *,
    languages: str | Sequence[str] = (),
    identifier: Any = "wordfreq",
    priors: Sequence[Any] | None = None,
    combination: str = "post-dependent",
    min_confidence: float = MIN_CONFIDENCE,
    train: Any = None,
    pages: Any = None,
    with_name: bool = False,
    with_text: bool = False,
    columns: Mapping[str, str] | None = None,
    timezone: str | None = None,
    encoding: str = "utf-8",
) -> LabelledPosts:
    """Tell the language of each post. `posts`, `train` and `pages` are files or frames.

    `priors` are all six by default, and none if empty. `columns` maps a standard name to the table's own.
    """
    settings: dict[str, Any] = {"combination": combination, "min_confidence": min_confidence}
    if priors is not None:
        settings["priors"] = [priors] if isinstance(priors, str) else priors
    labeller = recommended(identifier=_limited(identifier, languages), **settings)
    options: dict[str, Any] = {"rename": columns, "timezone": timezone, "encoding": encoding}
    linked = read_pages(pages, encoding)
    stream = Stream(read_posts(posts, **options).without_repeats(), linked)
    labels = labeller.label(stream, None if train is None else read_labelled(train, linked, **options)).labels
    found = {
        "id": stream.ids.to_pylist(),
        "lang": labels.languages.tolist(),
        "confidence": labels.confidence.round(4).tolist(),
    }
    if with_name:
        found["name"] = list(map(name_of, found["lang"]))
    if with_text:
        found["text"] = stream.texts.to_pylist()
    return LabelledPosts(found)


def usage(
    posts: Any,
    *,
    identify: bool = False,
    languages: str | Sequence[str] = (),
    columns: Mapping[str, str] | None = None,
    timezone: str | None = None,
    encoding: str = "utf-8",
) -> Usage:
    """Compare the use of hashtags, links, mentions and replies between languages. `posts` is a file or a frame.

    A post's language is its `lang`. Where it has none, or with `identify`, it is what `label` gives.
    """
    from testbed_language.habits import usage_by_language

    labeller = recommended(identifier=_limited("wordfreq", languages))
    table = read_posts(posts, rename=columns, timezone=timezone, encoding=encoding)
    return usage_by_language(table.without_repeats(), labeller, identify=identify)


def _limited(identifier: Any, languages: str | Sequence[str]) -> Any:
    """Return the identifier, which is a name, a table or an object, with these languages if there are any."""
    codes = languages.replace(",", " ").split() if isinstance(languages, str) else list(languages)
    if not codes:
        return identifier
    if isinstance(identifier, Identifier):
        return type(identifier)(**{**dict(identifier), "languages": codes})
    return {**(identifier if isinstance(identifier, Mapping) else {"name": identifier}), "languages": codes}
