"""Words in any script. Where a script does not show where words end, character n-grams stand in for them."""

import functools
from collections.abc import Callable

import regex

from testbed_text.folding import fold

# Korean has spaces, but joins its particles to the word before.
_SYLLABLE = r"[[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{Hangul}\p{Yi}]&&[\p{L}\p{Nl}]]"
_UNSPACED_LETTER = r"[\p{Line_Break=Complex_Context}&&[\p{L}\p{M}]]"  # Thai, Lao, Khmer, Burmese and their kin
_LETTER = rf"[[\p{{L}}\p{{N}}]--{_SYLLABLE}--{_UNSPACED_LETTER}]"
_WORD = rf"{_LETTER}[{_LETTER}[\p{{M}}--{_UNSPACED_LETTER}]]*"
_RUN = regex.compile(rf"({_WORD}(?:'{_WORD})*)|({_SYLLABLE}+)|({_UNSPACED_LETTER}+)", regex.VERSION1)
_is_han = functools.cache(regex.compile(r"\p{Han}").match)


def terms(text: str, keep: str, cut: Callable[[str], list[str]] | None) -> list[str]:
    """Return the folded words, each as `cut` parts it, and the n-grams of each stretch without spaces."""
    found: list[str] = []
    for word, syllables, letters in _RUN.findall(fold(text, keep)):
        if word:
            found += cut(word) if cut else [word]
        else:
            found += _of_syllables(syllables) if syllables else _of_letters(letters)
    return found


def _of_syllables(run: str) -> list[str]:
    """Return the pairs, and each Han character, since one alone is often a word."""
    grams = []
    for at, character in enumerate(run):
        if len(run) == 1 or _is_han(character):
            grams.append(character)
        if at + 1 < len(run):
            grams.append(run[at : at + 2])
    return grams


def _of_letters(run: str) -> list[str]:
    """Return the triples, and the pairs, which the shortest words need."""
    return [run[at : at + n] for at in range(len(run)) for n in (2, 3) if at + n <= len(run)] or [run]
