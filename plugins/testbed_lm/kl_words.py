"""The terms of Manos Tsagkias's blog post on the KL divergence of two documents."""

import testbed

_STOP_WORDS = frozenset("and for if the then be is are will in it to that".split())


class KLWords(testbed.Tokenizer):
    """Words of two characters or more, parted at apostrophes, without 13 English stop words."""

    base: testbed.Tokenizer = testbed.named("simple", "The tokenizer that finds the words.")

    @property
    def by_word(self) -> bool:  # type: ignore[override]
        return self.base.by_word

    def tokenize(self, text: str) -> list[str]:
        parts = (part for word in self.base.tokenize(text) for part in word.split("'"))
        return [part for part in parts if len(part) > 1 and part not in _STOP_WORDS]
