"""The retrieval task through the real program."""

import random

import pytest

import testbed

HEAD = 'name = "t"\nmeasures = ["AP"]\n'


class Peek(testbed.Prior):
    """Notes which judged topics it is shown."""

    seen: tuple[str, ...] | None = None

    @property
    def learns(self):
        return self.seen is None

    def fit(self, training):
        everything = testbed.Run.from_dict({str(n): {f"good{n}": 1} for n in range(20)})
        known = [topic for topic, grade in zip(everything, training.grades(everything), strict=True) if grade]
        assert sorted(known) == sorted(training.given.ids)
        return self.model_copy(update={"seen": tuple(known)})

    def log_values(self, candidates):
        run, ids = candidates.run, candidates.index.ids.to_pylist()
        return [
            9.0 * (run.topics[r] in self.seen and "good" in ids[d]) for r, d in zip(run.rows, run.docs, strict=True)
        ]


class Long(testbed.Prior):
    def log_values(self, candidates):
        return candidates.index.lengths[candidates.run.docs]


@pytest.fixture
def planted():
    """BM25 puts each topic's long, relevant document below its short ones."""
    draw = random.Random(0)
    docs = {f"good{n}": f"t{n}" + " pad" * draw.randint(6, 9) for n in range(20)}
    docs |= {f"bad{n}-{k}": f"t{n}" + " pad" * k for n in range(20) for k in range(3)}
    return {
        "docs": docs,
        "topics": {str(n): f"t{n}" for n in range(21)},
        "qrels": {str(n): {f"good{n}": 1} for n in range(20)},
    }


def scores(data, systems, tmp_path):
    result = testbed.compare({"name": "t", "measures": ["AP"], "data": data, "systems": systems}, runs=tmp_path)
    return {name: system.scores["AP"] for name, system in result.systems.items()}


def test_weights_are_learned_for_searches_and_rerankings(planted, tmp_path):
    systems = {
        "bm25": {"ranker": "bm25"},
        "search": {"ranker": "bm25", "priors": [Long(weight="learn")]},
        "given": {"rerank": "bm25", "priors": [Long(weight="learn")]},
        "mixed": {"rerank": "search", "ranker": "bm25", "first_stage_weight": "learn"},
    }
    assert scores(planted, systems, tmp_path) == {"bm25": 0.25, "search": 1, "given": 1, "mixed": 1}


def test_no_method_scores_a_topic_that_it_was_trained_on(planted, tmp_path):
    assert scores(planted, {"cheat": {"ranker": "bm25", "priors": [Peek()]}}, tmp_path) == {"cheat": 0.25}


@pytest.mark.parametrize(("relevant", "kept", "dropped"), [("8", 0.6309, 1), ("7", 1, 0)])
def test_drop_self_is_an_explicit_option(cli, write, relevant, kept, dropped):
    write("qrels", f"7 0 {relevant} 1\n")
    write("a.run", "7 Q0 7 1 2 x\n7 Q0 8 2 1 x\n")
    systems = '[systems.kept]\nrun = "a.run"\n[systems.dropped]\nrun = "a.run"\ndrop_self = true\n'
    write("e.toml", f'name = "t"\nmeasures = ["nDCG@10"]\n[data]\nqrels = "qrels"\n{systems}')
    result = cli("run", "e.toml", "--json").json["systems"]
    assert [result[name]["scores"]["nDCG@10"] for name in ("kept", "dropped")] == pytest.approx(
        [kept, dropped], abs=1e-4
    )


def test_the_mean_is_over_the_judged_topics_that_are_asked_and_new_qrels_need_no_search(cli, write):
    write("docs.tsv", "a\tfox\nb\then\n")
    write("topics.tsv", "MB001\tfox\nMB002\twolf\nMB003\then\n")
    write(
        "e.toml",
        f'{HEAD}[data]\ndocs = "docs.tsv"\ntopics = "topics.tsv"\nqrels = "qrels"\n[systems.s]\nranker = "bm25"',
    )
    write("qrels", "1 0 a 1\n2 0 a 1\n4 0 a 1\n")
    first = cli("run", "e.toml", "--json").json
    assert (first["units"], first["systems"]["s"]["scores"]) == (2, {"AP": 0.5})
    assert all(part in " ".join(first["notes"]) for part in ("without results", "unjudged", "not asked"))
    write("qrels", "1 0 a 1\n3 0 b 1\n")
    second = cli("run", "e.toml", "--json").json["systems"]["s"]
    assert (second["run"], second["scores"]) == (first["systems"]["s"]["run"], {"AP": 1})
    exported = cli("export", second["run"]).out.splitlines()
    assert [line.split()[:5] for line in exported] == [
        line.split()[:5] for line in cli("search", "docs.tsv", "topics.tsv").out.splitlines()
    ]
    assert "MB001,fox,1" in cli("export", second["run"], "--what", "queries").out.replace("\t", ",")


def test_a_learned_system_is_saved_and_applied_without_judgments(cli, write, planted):
    write("long.py", LONG_PLUGIN)
    write("docs.tsv", "".join(f"{doc}\t{text}\n" for doc, text in planted["docs"].items()))
    write("topics.tsv", "".join(f"{n}\tt{n}\n" for n in range(19)))
    write("new.tsv", "new\tt19\n")
    write("qrels", "".join(f"{n} 0 good{n} 1\n" for n in range(19)))
    data = '[data]\ndocs = "docs.tsv"\ntopics = "topics.tsv"\nqrels = "qrels"\n'
    system = '[systems.s]\nranker = "bm25"\npriors = [{name = "long", weight = "learn"}]'
    write("e.toml", f'{HEAD}plugins = ["long.py"]\n{data}{system}')
    run = cli("run", "e.toml", "--json").json["systems"]["s"]["run"]
    write("model.toml", cli("export", run, "--what", "model").out)
    found = cli("search", "docs.tsv", "new.tsv", "--system", "model.toml", "--plugin", "long.py", "--json").json
    assert next(iter(found["new"])) == "good19"


LONG_PLUGIN = """
import testbed

class Long(testbed.Prior):
    def log_values(self, candidates):
        return candidates.index.lengths[candidates.run.docs]

@testbed.hookimpl
def testbed_priors():
    return {"long": Long}
"""


@pytest.mark.parametrize(
    ("system", "message"),
    [
        ({}, "needs a ranker"),
        ({"fusion": "rrf"}, "fusion and of go together"),
        ({"ranker": "bm25", "rerank_depth": 5}, "rerank_depth needs"),
        ({"ranker": "bm25", "topic_fields": ["lead"]}, "lead"),
        ({"ranker": "bm25", "doc_fields": ["lead"]}, "lead"),
    ],
)
def test_a_wrong_system_says_why(planted, tmp_path, system, message):
    with pytest.raises(testbed.Error, match=message):
        scores(planted, {"s": system}, tmp_path)


@pytest.mark.parametrize(("name", "measure", "floor"), [("vaswani", "AP", 0.285), ("nfcorpus", "nDCG@10", 0.318)])
def test_reference_experiments(cli, root, data, name, measure, floor):
    systems = cli("run", root / "experiments" / f"{name}.toml", "--data", data / name, "--json").json["systems"]
    assert systems["recommended"]["scores"][measure] > systems["bm25"]["scores"][measure] >= floor


def test_demo(cli, tmp_path):
    result = cli("demo", "--json").json
    assert result["units"] > 400
    assert result["systems"]["bm25"]["scores"]["AP"] > 0.38
    findings = {contrast["system"]: contrast for contrast in result["contrasts"] if contrast["measure"] == "AP"}
    assert findings["backoff-kl"]["p"] < 0.001
    assert findings["backoff-kl"]["difference"] < 0
    assert max(map(abs, findings["hypergeometric"]["interval"])) < 0.01
    assert "Top documents" in (page := (tmp_path / "testbed-demo.html").read_text("utf-8"))
    assert "backoff-kl is significantly worse than multinomial" in page


def test_topics_need_no_title_when_other_fields_are_chosen(tmp_path):
    data = {"docs": {"a": "fox"}, "topics": {"1": {"lead": "fox"}}, "qrels": {"1": {"a": 1}}}
    assert scores(data, {"s": {"ranker": "bm25", "topic_fields": ["lead"]}}, tmp_path) == {"s": 1}


def test_a_time_cut_is_noted_and_needs_the_documents_times(tmp_path):
    data = {"topics": {"1": {"text": "fox", "time": "2020-01-02"}}, "qrels": {"1": {"a": 1}}}
    with pytest.raises(testbed.Error, match="no document has the field 'time'"):
        scores(data | {"docs": {"a": "fox"}}, {"s": {"ranker": "bm25"}}, tmp_path)
    data["docs"] = {"a": {"text": "fox", "time": "2020-01-01"}}
    notes = " ".join(testbed.compare({"data": data, "systems": {"s": {"ranker": "bm25"}}}, runs=tmp_path).notes)
    assert "statistics are those of the whole collection" in notes
