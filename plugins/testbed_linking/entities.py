"""A query model from an article's named entities (Tsagkias, de Rijke and Weerkamp, WSDM 2011). The rule is *ours*."""

import re

import testbed
from testbed_linking.parts import part_of

_SENTENCE_START = re.compile(r"""\n|(?<=[.!?:])["”’']?\s|(?<!\w)["“‘']""")
_WORD = re.compile(r"[^\W\d_]\w*")


def names(text: str) -> list[str]:
    """Return each use of a word that is a name, or part of one, to judge by its capitals.

    The first word of a sentence and the words of a headline have capitals anyway. They count if the word is also
    capitalised in the middle of a sentence, if they start a longer name, or if they have a capital inside.
    """
    sentences = [words for sentence in _SENTENCE_START.split(text) if (words := _WORD.findall(sentence))]
    lower = {word for words in sentences for word in words if word.islower()}
    known: set[str] = set()
    for words in sentences:
        if any(word.islower() and len(word) > 3 for word in words):
            known.update(word for word in words[1:] if word != word.lower())
            first, starts_name = words[0], len(words) > 1 and words[1].istitle()
            if first[1:] != first[1:].lower() or (starts_name and first.istitle() and first.lower() not in lower):
                known.add(first)
    return [word for words in sentences for word in words if len(word) > 1 and word in known]


class Entities(testbed.QueryModel):
    """The names in an article, found by their capitals. In German that takes in all nouns; in Arabic, nothing."""

    def build(self, request: testbed.Request) -> testbed.Queries:
        return request.analyze([" ".join(names(part_of(topic, "all"))) for topic in request.topics])
