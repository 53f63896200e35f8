"""What a translator may see of the posts: tags, text, links, times and languages, and no other column."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array, hstack

from testbed.formats import UNDETERMINED, language_code, to_arrow
from testbed_hashtags.matrices import best_columns, item_matrix, members, some_of

if TYPE_CHECKING:
    from testbed.formats import Posts

Identify = Callable[[Sequence[str]], Sequence[str]]

_POSTS_FOR_A_LANGUAGE = 9


@dataclass(frozen=True)
class Stream:
    """Posts and their tags."""

    tags: list[str]
    """The tags that are used often enough, without `#`, most used first."""
    tagged: csr_array
    """Tags by posts: 1 where the post has the tag."""
    languages: np.ndarray
    """The most common language of each tag's posts, or "" if none is known."""
    texts: pa.Array
    times: np.ndarray
    """Unix seconds, or NaN."""
    hashtags: csr_array
    """Posts by all tags, rare ones too."""
    links: csr_array
    """Posts by the pages that they link to and the accounts that they mention."""

    @classmethod
    def of(cls, posts: Posts, min_uses: int, identify: Identify | None = None) -> Stream:
        """Take what is needed from the posts. `identify` names the language of texts that have no `lang`."""
        hashtags, names = item_matrix(posts.hashtags())
        uses, names = hashtags.sum(axis=0), names.to_pylist()
        kept = sorted(np.flatnonzero(uses >= min_uses).tolist(), key=lambda tag: (-uses[tag], names[tag]))
        tagged, texts = hashtags.T.tocsr()[kept], posts.text("text")
        return cls(
            tags=[names[tag] for tag in kept],
            tagged=tagged,
            languages=_tag_languages(tagged, texts, posts.text("lang") if "lang" in posts else None, identify),
            texts=texts,
            times=posts.times("time") if "time" in posts else np.full(len(posts), np.nan),
            hashtags=hashtags,
            links=hstack([item_matrix(posts.links())[0], item_matrix(posts.mentions())[0]], format="csr"),
        )

    @property
    def uses(self) -> np.ndarray:
        """The number of posts that have each tag."""
        return np.diff(self.tagged.indptr)

    def sample(self, per_tag: int, random: np.random.Generator) -> Stream:
        """Return the same tags with fewer posts: `per_tag` of each, or all that it has. Untagged posts go."""
        posts = _some_posts(self.tagged, per_tag, random)
        return replace(
            self,
            tagged=self.tagged[:, posts],
            texts=self.texts.take(to_arrow(posts)),
            times=self.times[posts],
            hashtags=self.hashtags[posts],
            links=self.links[posts],
        )


def _some_posts(tagged: csr_array, per_tag: int, random: np.random.Generator) -> np.ndarray:
    """All tags prefer the same posts, so a post that has two is likely to be kept for both."""
    return np.unique(some_of(tagged, per_tag, 1 + random.random(tagged.shape[1])).indices)


def _tag_languages(tagged: csr_array, texts: pa.Array, given: pa.Array | None, identify: Identify | None) -> np.ndarray:
    posts = _some_posts(tagged, _POSTS_FOR_A_LANGUAGE, np.random.default_rng(0))
    labels = np.full(len(posts), "", object)
    if given is not None:
        labels[:] = [language_code(code) for code in given.take(to_arrow(posts)).to_pylist()]
    if identify is not None and len(blank := np.flatnonzero(labels == "")):
        labels[blank] = identify(texts.take(to_arrow(posts[blank])).to_pylist())
    known = ~np.isin(labels, ("", UNDETERMINED))
    names, codes = np.unique(labels[known].astype(str), return_inverse=True)
    votes = tagged[:, posts[known]] @ members(codes).T
    return np.append(names, "")[best_columns(votes.tocsr())[0]]
