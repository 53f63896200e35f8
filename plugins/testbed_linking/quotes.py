"""A query model from an article's quotations (Tsagkias, de Rijke and Weerkamp, WSDM 2011)."""

import re

import testbed
from testbed_linking.parts import part_of

# A quotation of several paragraphs opens each and closes only the last, so the end of a line closes one too.
# A single mark counts only at the edge of a word, and must be closed, since it is also the apostrophe.
_QUOTATION = re.compile(
    r"""(?<!\w)["“”„]([^"“”„\n]+)["“”]?"""
    r"""|(?<!\w)[«»]([^«»\n]+)[«»]?"""
    r"""|[「『]([^」』\n]+)"""
    r"""|(?<![^\s(\[:—])['‘](?=\w)((?:[^'‘’"“”\n]|(?<=\w)['’](?=\w))++)['’]"""
)


def quotations(text: str) -> list[str]:
    """Return what stands between quotation marks, in the styles of most languages."""
    return ["".join(groups).strip() for groups in _QUOTATION.findall(text)]


class Quotes(testbed.QueryModel):
    """The terms of everything that an article quotes."""

    def build(self, request: testbed.Request) -> testbed.Queries:
        return request.analyze(self.texts(request))

    def texts(self, request: testbed.Request) -> list[str]:
        return ["\n".join(quotations(part_of(topic, "all"))) for topic in request.topics]
