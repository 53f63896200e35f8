"""Anserini's analysers (Yang, Fang and Lin, SIGIR 2017)."""

import functools
from collections.abc import Mapping
from typing import Any, Literal, Self

from pydantic import Field, model_validator

import testbed
from testbed_lucene import jvm


class LuceneTokenizer(testbed.Tokenizer):
    """The terms that Anserini and Pyserini index. The defaults are theirs. It needs the extra `lucene`."""

    stemmer: Literal["porter", "krovetz", "none"] = Field(default="porter", description="The stemmer, for English.")
    keep_stop_words: bool = Field(default=False, description="Keep Lucene's 33 English stop words.")
    language: str = Field(default="en", description="Anserini's code of a language. Each has an analyser of its own.")
    tweets: bool = Field(
        default=False,
        description="Use the analyser of Anserini's TweetCollection, which keeps hashtags, mentions and stop words. "
        'Set stemmer = "none" for an index built without -tweet.stemming.',
    )

    @property
    def by_word(self) -> bool:  # type: ignore[override]
        return self.language == "en"

    def tokenize(self, text: str) -> list[str]:
        with jvm.lock:
            analyzer = _analyzer(self.language, self.stemmer, self.keep_stop_words, self.tweets)
            terms = jvm.java("io.anserini.analysis.AnalyzerUtils").analyze(analyzer, text).toArray()
        return [term for term in terms if term]  # the analyser of tweets leaves empty ones

    def environment(self) -> Mapping[str, str]:
        return jvm.versions()

    @model_validator(mode="after")
    def _english_options(self) -> Self:
        if self.language != "en" and (self.stemmer != "porter" or self.keep_stop_words):
            raise ValueError("stemmer and keep_stop_words apply to English alone")
        if self.tweets and (self.language != "en" or self.stemmer == "krovetz" or self.keep_stop_words):
            raise ValueError('tweets takes no language or keep_stop_words, and only the stemmer "porter" or "none"')
        return self


@functools.cache
def _analyzer(language: str, stemmer: str, keep_stop_words: bool, tweets: bool) -> Any:
    if tweets:
        return jvm.java("io.anserini.analysis.TweetAnalyzer")(stemmer == "porter")
    if language == "en":
        return jvm.java("io.anserini.analysis.DefaultEnglishAnalyzer").fromArguments(stemmer, keep_stop_words, None)
    analyzers = jvm.java("io.anserini.analysis.AnalyzerMap")
    if language not in (known := jvm.plain(analyzers.analyzerMap)):
        raise testbed.Error(f"Anserini has no language {language!r}. Choose from: {', '.join(sorted({*known, 'en'}))}.")
    return analyzers.getLanguageSpecificAnalyzer(language)
