"""The checks that are particular to tokenizers, smoothers and rankers."""

from collections.abc import Callable, Iterator

import numpy as np

from testbed.core.method import Method
from testbed.retrieval.api import search
from testbed.retrieval.index.build import build_index
from testbed.retrieval.index.encoding import check_fast_path
from testbed.retrieval.index.index import Index
from testbed.retrieval.ranker import Ranker, Smoother, SumRanker
from testbed.retrieval.tokenizer import Tokenizer

_TEXTS = ["The quick fox's den, at 5 o'clock!", "", " \t\n", "#RedFox @hen https://example.org/a?b=1 :-)", "é ß 狐 x"]


def require(holds: bool, advice: str) -> None:
    if not holds:
        raise AssertionError(advice)


def checks(method: Method) -> Iterator[tuple[str, Callable[[], None]]]:
    if isinstance(method, Tokenizer):
        yield "fast-path-agrees", lambda: check_fast_path(method, _TEXTS)
    if isinstance(method, Smoother):
        yield "probabilities-sum-to-one", lambda: probabilities_sum_to_one(method)
        yield "fast-path-agrees", lambda: scores_agree(Ranker.of({"name": "multinomial", "smoother": method}))
    if isinstance(method, SumRanker):
        yield "fast-path-agrees", lambda: scores_agree(method)


def probabilities_sum_to_one(smoother: Smoother) -> None:
    index = _planted_index()
    docs, terms = np.arange(index.documents), np.arange(index.vocabulary)
    stats = index.stats(terms[None], docs[:, None], tf=index.counts(docs, terms))
    with np.errstate(all="ignore"):
        probabilities = np.broadcast_to(smoother.prepare(index).probability(stats), stats.tf.shape)
    totals = probabilities.sum(axis=1)
    worst = int(np.argmax(np.nan_to_num(np.abs(totals - 1), nan=np.inf)))
    require(
        abs(totals[worst] - 1) < 1e-9,
        f"in a document of {index.lengths[worst]:.0f} tokens they sum to {totals[worst]:.6g} over the vocabulary. "
        "What is given to some terms must be taken from others; an empty document can get `background`.",
    )
    require(bool((probabilities > 0).all()), "some term has no probability. Every term needs some, also at tf = 0.")


def scores_agree(ranker: Ranker) -> None:
    index, topics = _planted_index(), _planted_texts(12, seed=1)
    fast = search(index, topics, ranker)
    plain = search(index, topics, ranker, rerank=fast.where(fast.ranks % 3 == 1))
    for topic, ranking in fast.items():
        for doc, score in plain[topic].items():
            require(
                bool(np.isclose(ranking[doc], score, rtol=1e-9, atol=1e-12)),
                f"a search scores {ranking[doc]!r} where the plain sum is {score!r}. A formula must treat each element "
                "on its own, with no mean or maximum over its arrays, and its declarations must hold.",
            )


def _planted_index() -> Index:
    return build_index(_planted_texts(60, seed=0) | {"empty": ""}, "whitespace")


def _planted_texts(count: int, seed: int) -> dict[str, str]:
    random = np.random.default_rng(seed)
    return {
        str(n): " ".join(f"w{word % 90}" for word in random.zipf(1.3, random.integers(1, 40))) for n in range(count)
    }
