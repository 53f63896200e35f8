"""Join the evidence of word lists with that of a model of letters, which knows many more languages (*ours*).

The lists are fast and sharp, so they settle a text that one of them fits. A text is in doubt if it has words that are
in no list or commoner in the others, or a telltale: a short word, such as Nigerian Pidgin's `dey`, that the letter
model knows to be far commoner in a language with no list. Such a text goes to the letter model as well, and its scores
are log odds against its best list:

    a language with a list      0.75 × (words + letters)
    a language with none        1.8 × letters + 1.5 × telltales + a handicap, the smaller the more people speak it
    none that we know (`und`)   the best of those + a term that grows as the letters fit even their best language badly

For a Galician text the best list may be Spanish. If the letters favour Galician over Spanish by 3, Galician scores
5.4 − 3.1, and Spanish 0. The constants were chosen on the half of the real tweets that `benchmarks/language.py` calls
`fitted`, and on translated program messages.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

from testbed.formats import UNDETERMINED
from testbed_language import world
from testbed_language.identifier import Identifier, Model
from testbed_language.lexicon import LISTED, Evidence
from testbed_language.words import Words, find, plain_prose

_OWN_WORDS, _NEW_WORD = 0.3, 5e-6
"""The share of its words that a relative of a listed language has of its own, and the least frequency of each."""
_MISFIT = 0.5
"""The log odds for such a relative from which a text is in doubt."""
_FREQUENT, _TELLING = 1e-3, 50
"""A telltale's least share of running text, and how many times its share in the best list that must be."""
_TRUST = 0.75
_LETTERS_ALONE, _TELLTALES = 1.8, 1.5
"""The weights of the evidence for a language that has no list."""
_HANDICAP, _PER_LOG_SPEAKER = -2.5, 0.5
"""The log odds of a language that has no list and ten million speakers, and how they grow."""
_FEWEST_SPEAKERS, _MOST_SPEAKERS = 1e5, 1e8
_UNKNOWN, _PER_STRANGENESS = -7.0, 3.2
_RARE, _FOREIGN = 1e-5, 0.5
"""Strange letters count in full once this share of the words are so rare in the best list. Mixed text has fewer."""
_UNASKED = -10.5
"""The log odds of each language with no list, before its handicap, for a text that the lists settle."""
_GIVEN_BACK, _UNKNOWN_LIFT = 1.25, 1.0
"""A prior that expects a language lifts it by its handicap times this, and `und` by this, in log odds."""
_TEMPER = 0.55
"""The power to which an answer's odds are raised. Its witnesses are not independent, so they make it too sure."""

_COVERED = {"ar": ("ar", "ary", "arz"), "sh": ("bs", "hr", "sr"), "zh": ("zh", "wuu", "yue")}
"""The letter model's languages that a list covers."""
_NO_ANSWER = ("ary", "arz", "bs", "hr", "wuu", "yue")
"""Unless they are asked for, these are answered as their list. Serbian in Cyrillic has none."""


class SecondOpinion:
    """Widens scores for the `LISTED` languages to `languages`: those, then the letter model's others, then `und`."""

    def __init__(self, letters: Model, wanted: Sequence[str] = ()) -> None:
        known = {language: column for column, language in enumerate(letters.languages)}
        others = sorted(set(known) - {*LISTED, UNDETERMINED} - (set(_NO_ANSWER) - set(wanted)))
        self.languages = (*LISTED, *others, UNDETERMINED)
        self._letters = letters
        self._others = [known[language] for language in others]
        self._listed = [[known[code] for code in _COVERED.get(name, [name]) if code in known] for name in LISTED]
        self._short_keys, self._short_shares = _short_words(letters, self._others)

        sizes = np.clip([world.speakers(language) for language in others], _FEWEST_SPEAKERS, _MOST_SPEAKERS)
        self.handicaps = np.zeros(len(self.languages), np.float32)
        """The log odds of each language before any text is seen."""
        self.handicaps[len(LISTED) : -1] = _HANDICAP + _PER_LOG_SPEAKER * np.log(sizes / 1e7)
        self.lift = np.exp(np.append(-_GIVEN_BACK * self.handicaps[:-1], np.float32(_UNKNOWN_LIFT)))
        shares = world.shares_of_script(self.languages[:-1])
        self._ceilings = np.array([1 if name in LISTED else shares.get(name, 1) for name in self.languages], float)

    def widen(self, evidence: Evidence, texts: Sequence[str], *, always: bool = False) -> np.ndarray:
        """Return texts by `languages`. The letter model is asked `always`, or about the texts that are in doubt."""
        words = evidence.scores - evidence.scores.max(axis=1, keepdims=True)
        tokens = _Tokens(evidence)
        telltales = tokens.telltales(self._short_keys, self._short_shares)
        scores = np.tile(self.handicaps + _UNASKED, (len(texts), 1))
        scores[:, : len(LISTED)] = words
        if len(asked := np.flatnonzero((tokens.misfit() > _MISFIT) | (np.diff(telltales.indptr) > 0) | always)):
            plain = plain_prose([texts[row] for row in asked.tolist()])
            scores[asked] = self._joined(words[asked], telltales[asked].toarray(), tokens.lacking()[asked], plain)
        return scores

    def calibrate(self, columns: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
        """Return how often answers are right, from their languages and their probabilities."""
        return tempered(probabilities) * self._ceilings[columns]

    def _joined(
        self, words: np.ndarray, telltales: np.ndarray, lacking: np.ndarray, texts: Sequence[str]
    ) -> np.ndarray:
        letters, strangeness = self._letters.assess(texts)
        listed = np.column_stack([letters[:, own or slice(None)].max(axis=1) for own in self._listed])
        anchor = listed[np.arange(len(words)), words.argmax(axis=1), None]
        unlisted = _LETTERS_ALONE * (letters[:, self._others] - anchor) + _TELLTALES * telltales
        known = np.hstack([_TRUST * (words + listed - anchor), unlisted])
        known += self.handicaps[:-1]
        strangeness = strangeness * np.minimum(lacking / _FOREIGN, 1)
        return np.column_stack([known, known.max(axis=1) + _UNKNOWN + _PER_STRANGENESS * strangeness])


_made: dict[tuple[type, str, tuple[str, ...]], SecondOpinion] = {}


def second_opinion(letters: Identifier, wanted: tuple[str, ...]) -> SecondOpinion:
    """Return the second opinion of a model of letters. It is made once, which takes milliseconds."""
    if (key := (type(letters), letters.key(), wanted)) not in _made:
        _made[key] = SecondOpinion(letters.prepare({}), wanted)
    return _made[key]


def tempered(probabilities: np.ndarray) -> np.ndarray:
    """Draw probabilities above a half towards it."""
    right, wrong = probabilities**_TEMPER, np.maximum(1 - probabilities, 0) ** _TEMPER
    return np.minimum(probabilities, right / (right + wrong))


class _Tokens:
    """Each running word of some texts: its text, its distinct word, and its frequency in the text's best list."""

    def __init__(self, evidence: Evidence) -> None:
        self.evidence = evidence
        self.texts = np.repeat(np.arange(len(evidence.scores)), evidence.words.lengths)
        self.words = evidence.words.counts.indices
        self.expected = evidence.frequency[self.words, evidence.scores.argmax(axis=1)[self.texts]]

    def misfit(self) -> np.ndarray:
        """Return the log odds that each text is in a relative of its best language, as Galician is of Spanish."""
        elsewhere = (self.evidence.frequency.mean(axis=1) + _NEW_WORD)[self.words]
        odds = np.log(1 - _OWN_WORDS + _OWN_WORDS * elsewhere / self.expected)
        return np.bincount(self.texts, odds, len(self.evidence.scores)) / self.evidence.damping

    def lacking(self) -> np.ndarray:
        """Return the share of each text's words that are rare in its best list, or not in it."""
        lengths = self.evidence.words.lengths
        return np.bincount(self.texts, self.expected < _RARE, len(lengths)) / np.maximum(lengths, 1)

    def telltales(self, keys: np.ndarray, shares: np.ndarray) -> csr_array:
        """Return texts by the columns of `shares`: the log odds by which their words pass the bar of a telltale."""
        rows, bar = find(keys, self.evidence.words.keys)[self.words], _TELLING * self.expected
        telling = np.flatnonzero(shares.max(axis=1, initial=0)[rows] > bar)
        ratios = shares[rows[telling]] / bar[telling, None]
        tokens, columns = np.nonzero(ratios > 1)
        texts = self.texts[telling[tokens]]
        odds = np.log(ratios[tokens, columns]) / self.evidence.damping[texts]
        return csr_array((odds, (texts, columns)), shape=(len(self.evidence.scores), shares.shape[1]))


def _short_words(letters: Model, columns: list[int]) -> tuple[np.ndarray, np.ndarray]:
    """Return the keys of the whole words that a model knows, and their shares, with a last row for any other word."""
    known, shares = letters.words or ((), np.zeros((0, len(letters.languages)), np.float32))
    words = Words.of(known)
    shares = words.counts.T @ (shares[:, columns] * (words.lengths == 1)[:, None])
    return words.keys, np.pad(shares * (shares > _FREQUENT), ((0, 1), (0, 0)))
