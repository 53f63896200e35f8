"""One fit on several collections, against the ordinary fit on a single collection that has all their topics."""

import json
import tomllib

import numpy as np
import pytest

SYSTEMS = """
[systems.bm25]
ranker = "bm25"
[systems.long]
ranker = "bm25"
priors = { name = "length", weight = "learn" }
[systems.fused]
fusion = { name = "combsum", weights = "per-topic" }
of = ["bm25", "long"]
"""


@pytest.fixture
def collection(write):
    """Write topics and judgments by seed, each seed with the ids 0 to 7, and return the keys that name them."""
    random = np.random.default_rng(0)
    texts = (" ".join(f"w{word}" for word in random.integers(0, 20, random.integers(3, 30))) for _ in range(40))
    write("docs.jsonl", "".join(json.dumps({"id": f"d{at}", "text": text}) + "\n" for at, text in enumerate(texts)))

    def keys(name, *seeds):
        topics = qrels = ""
        for at, random in enumerate(map(np.random.default_rng, seeds)):
            for topic in range(8 * at, 8 * at + 8):
                topics += f"{topic}\t{' '.join(f'w{word}' for word in random.integers(0, 20, 2 + topic % 2))}\n"
                qrels += "".join(f"{topic} 0 d{doc} 1\n" for doc in random.permutation(40)[:8])
        write(f"{name}.tsv", topics)
        write(f"{name}.qrels", qrels)
        return f'docs = "docs.jsonl"\ntopics = "{name}.tsv"\nqrels = "{name}.qrels"\n'

    return keys


def test_a_collection_gets_the_fit_to_all_topics_of_the_others(cli, write, collection, monkeypatch):
    def model(id):
        return tomllib.loads(cli("export", id, "--what", "model").out)["systems"]

    tables = "".join(f"[collections.{name}]\n{collection(name, seed)}" for seed, name in enumerate("pqr", 1))
    write("e.toml", f'{tables}[tuning]\nby = "collection"\n{SYSTEMS}')
    write("one.toml", f"[data]\n{collection('qr', 2, 3)}{SYSTEMS}")
    version = cli("run", "e.toml", "--json").json["version"]
    assert cli("run", "one.toml").status == 0
    lent, other, alone = model("e/p"), model("e/q"), model("one")
    assert lent["long"]["priors"][0]["weight"] == pytest.approx(alone["long"]["priors"][0]["weight"], rel=1e-4)
    for part in (lambda fusion: fusion["weights"]), (lambda fusion: fusion["per_topic"]["slopes"]):
        assert part(lent["fused"]["fusion"]) == pytest.approx(part(alone["fused"]["fusion"]), rel=1e-3)

    with monkeypatch.context() as patch:
        patch.delattr("testbed.retrieval.collection.Collection.__init__")  # so that no data can be loaded
        assert cli("run", "e.toml", "--json").json["version"] == version
    collection("p", 9)
    assert cli("run", "e.toml").status == 0
    assert model("e/p") == lent
    assert model("e/q") != other
