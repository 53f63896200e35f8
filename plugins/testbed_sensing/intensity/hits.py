"""Which posts are hits: keywords, then a linear SVM (Xu, Bhargava, Nowak and Zhu, ECML PKDD 2012)."""

from __future__ import annotations

import html
import itertools
import re
import unicodedata
from collections.abc import Sequence
from typing import Any

import numpy as np

import testbed
from testbed.formats import LINK, MENTION

_FOLDS = 5
_BLOCK = 20_000
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u2e80-\ud7ff]")  # scripts whose words run together
_EMOTICON = r"<3|[:;=][-'^]?[()\[\]/|*dpo](?!\w)|[!?\u2600-\u27bf\U0001f300-\U0001faff]"
_TOKEN = re.compile(rf"{_UNSPACED.pattern}|[#@]?\w+(?:'\w+)?|{_EMOTICON}")


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", html.unescape(text)).casefold().replace("’", "'")


class Keywords:
    """Whole words or phrases, between commas, in any letter case. A last `*` stands for any ending."""

    def __init__(self, given: str) -> None:
        phrases = [phrase.strip() for phrase in _folded(given).split(",") if phrase.strip(" \t\n*")]
        if not phrases:
            raise testbed.Error(f"keywords: there is no word in {given!r}")
        self._pattern = re.compile("|".join(map(self._phrase, phrases)))

    @staticmethod
    def _phrase(phrase: str) -> str:
        first, rest = re.escape(phrase[0]), r"\s+".join(map(re.escape, re.split(r"\s+", phrase[1:].rstrip("*"))))
        start = "" if _UNSPACED.match(phrase) else r"(?<!\w.)"  # after the first letter, which is quicker to find
        return first + start + rest + ("" if phrase[-1] == "*" or _UNSPACED.match(phrase[-1]) else r"(?!\w)")

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        return np.fromiter(
            (bool(self._pattern.search(LINK.sub(" ", _folded(text)))) for text in texts), bool, len(texts)
        )


def features(text: str) -> list[str]:
    """Return unigrams and bigrams: case folded, unstemmed, with stop words, hashtags and emoticons."""
    tokens = _TOKEN.findall(MENTION.sub("@user", LINK.sub(" _link_ ", _folded(text))))
    return tokens + list(map(" ".join, itertools.pairwise(tokens)))


class Classifier:
    """A linear SVM, with the accuracy and F1 that it reaches on held-out labels."""

    def __init__(self, texts: Sequence[str], hit: np.ndarray, matched: np.ndarray) -> None:
        """`matched` says which labelled posts pass the keywords. The others count as judged to be no hits."""
        from sklearn.feature_extraction.text import CountVectorizer
        from sklearn.model_selection import cross_val_predict
        from sklearn.preprocessing import normalize

        self._vectorizer = CountVectorizer(analyzer=features, binary=True, dtype=np.float64)
        matrix = normalize(self._vectorizer.fit_transform(texts))
        self._model = _svm().fit(matrix, hit)
        judged = matched & cross_val_predict(_svm(), matrix, hit, cv=_folds(texts, hit))
        self.accuracy = float(np.mean(judged == hit))
        self.f1 = float(2 * np.sum(judged & hit) / (judged.sum() + hit.sum()))

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        from sklearn.preprocessing import normalize

        hit = np.zeros(len(texts), bool)
        for start in testbed.progress(range(0, len(texts), _BLOCK), "Classifying"):
            matrix = normalize(self._vectorizer.transform(texts[start : start + _BLOCK]))
            hit[start : start + _BLOCK] = self._model.predict(matrix)
        return hit


def enough_labels(texts: Sequence[str], hit: np.ndarray) -> bool:
    """Say whether there are two different texts of each class, which cross-validation needs."""
    classes = [
        {" ".join(features(text)) for text, label in zip(texts, hit, strict=True) if label == side} for side in (0, 1)
    ]
    return min(len(classes[0] - classes[1] - {""}), len(classes[1] - {""})) >= 2


def _svm() -> Any:
    from sklearn.svm import LinearSVC

    return LinearSVC(class_weight="balanced", random_state=0)


def _folds(texts: Sequence[str], hit: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """Deal each class over the folds. Copies of a text stay together, or they would flatter the scores."""
    numbers: dict[str, int] = {}
    for row in np.lexsort((np.random.default_rng(0).random(len(hit)), ~hit)):
        numbers.setdefault(texts[row], len(numbers))
    fold = np.array([numbers[text] for text in texts]) % _FOLDS
    return [(np.flatnonzero(fold != held), np.flatnonzero(fold == held)) for held in np.unique(fold)]
