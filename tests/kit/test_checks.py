"""Every built-in method passes the checks, and broken ones fail the right one."""

import itertools
from typing import ClassVar

import numpy as np
import pytest
from pydantic import field_validator

import testbed
from testbed.testing import assert_passes, check

INSTALLED = testbed.Registry()
BUILT_IN = [
    (kind, name)
    for kind in INSTALLED.kinds()
    for name, (offer,) in INSTALLED.offers(kind).items()
    if offer.plugin != "testbed_lucene"  # checked with its own tests, which need Java
    if offer.plugin != "testbed_neural" and name != "meaning"  # or a model
]


@pytest.mark.parametrize(("kind", "name"), BUILT_IN)
def test_every_built_in_passes(kind, name):
    findings = check(testbed.find_method(kind, name))
    assert len(findings) >= 5
    assert [finding for finding in findings if finding.problem] == []


class Leaky(testbed.Smoother):
    def probability(self, stats):
        return (stats.tf + 1) / (stats.length + 2)


class Unsmoothed(testbed.TermRanker):
    def weight(self, stats):
        return np.log(stats.tf)


class Mutating(testbed.TermRanker):
    def weight(self, stats):
        tf = stats.tf
        tf += 1
        return tf


class NotElementwise(testbed.TermRanker):
    def weight(self, stats):
        return stats.tf / np.max(stats.length)


class Restless(testbed.Prior):
    def log_values(self, candidates):
        return np.random.default_rng().random(len(candidates.run.docs))


class Drifting(testbed.Prior):
    scale: float = 1.0

    @field_validator("scale")
    @classmethod
    def doubled(cls, scale):
        return 2 * scale

    def log_values(self, candidates):
        return np.zeros(len(candidates.run.docs))


class Pairs(testbed.Tokenizer):
    by_word: ClassVar = True

    def tokenize(self, text):
        return [" ".join(pair) for pair in itertools.pairwise(text.split())]


class FirstWord(testbed.QueryModel):
    def build(self, request):
        return request.analyze([topic.fields["text"].split()[0] for topic in request.topics])


class Meddling(testbed.QueryModel):
    def build(self, request):
        request.topics.reverse()
        return request.analyze([topic.text for topic in request.topics])


@pytest.mark.parametrize(
    ("broken", "name", "advice"),
    [
        (Leaky, "probabilities-sum-to-one", "must be taken from others"),
        (Unsmoothed, "finite-scores", "scores must be finite"),
        (Mutating, "inputs-unchanged", "not `a += b`"),
        (Meddling, "inputs-unchanged", "Work on a copy"),
        (NotElementwise, "fast-path-agrees", "each element on its own"),
        (Restless, "repeatable", "Seed any randomness"),
        (Drifting, "parameters-round-trip", "validators that accept"),
        (Pairs, "fast-path-agrees", "Remove `by_word`"),
        (FirstWord, "empty-input", "FirstWord raised"),
    ],
)
def test_a_broken_method_fails_with_advice(broken, name, advice):
    assert advice in {finding.check: finding.problem for finding in check(broken)}[name]
    with pytest.raises(AssertionError, match=name):
        assert_passes(broken)


def test_the_command_exits_1_on_a_failure(cli, write):
    source = "import testbed\nclass S(testbed.Smoother):\n    def probability(self, stats): return stats.tf + 1\n"
    write("bad.py", f"{source}@testbed.hookimpl\ndef testbed_smoothers(): return {{'bad': S}}\n")
    failed = cli("plugins", "check", "bad", "--plugin", "bad.py")
    assert (failed.status, "FAILED" in failed.out) == (1, True)
    assert cli("plugins", "check", '{name="bm25", k1=0}').status == 0
    assert cli("plugins", "check", "nothing").status == 2
