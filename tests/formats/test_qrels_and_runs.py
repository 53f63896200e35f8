"""Judgments and runs, read and written."""

import itertools
import random
import tracemalloc

import ir_measures
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from testbed import InputError
from testbed.data.run import Run
from testbed.formats import read_qrels, read_run, write_run

QRELS = {"1": {"007": 1, "7": 0, "p#2": -2}, "2": {"b": 2}}
RUN = {"1": {"7": 2.5, "007": 1.0}, "2": {"b": -1.0}}


@pytest.mark.parametrize(
    "text",
    [
        "# judged in 2020\n1 0 007 1\n1 0 7 0\n1 0 p#2 -2\n2 0 b 2\n",
        " 1\tQ0  007 1.0 \n2 4.5 b 2\n1 0 7 0\n1 0 p#2 -2\n1 0 7 0\n",
        "1 0 007 1\n1 0 7 0\n\ufeff1 0 p#2 -2\n2 0 b 2\n",
        "query-id\tcorpus-id\tscore\n1\t007\t1\n1\t7\t0\n1\tp#2\t-2\n2\tb\t2\n",
        "1\t007\t1\n1\t7\t0\n1\tp#2\t-2\n2\tb\t2\n",
        "# topic iter doc rel\n#qid\tdocno\tlabel\n1 0 007 1\n1 0 7 0\n1 0 p#2 -2\n2 0 b 2\n",
        "1;0;007;1\n1;0;7;0\n1;0;p#2;-2\n2;0;b;2\n",
        "topic iteration docno relevance\n1 0 007 1\n1 0 7 0\n1 0 p#2 -2\n2 0 b 2\n",
        '{"1": {"007": 1, "7": 0, "p#2": -2}, "2": {"b": 2}}',
    ],
)
def test_qrels_files(text, write):
    assert read_qrels(write("qrels", text)).to_dict() == QRELS


@pytest.mark.parametrize(
    "text",
    [
        "1 Q0 007 1 1 x\n2 Q0 b 1 -1e0 x\n1 Q0 7 2 2.5 x\n",
        "# made today\n1\tQ0\t7\t0\t  2.5\tx more junk\n1 Q0 007 1 +1. x\n2 Q0 b 1 -1 x",
        "1;Q0;7;1;2,5;x\n1;Q0;007;2;1;x\n2;Q0;b;1;-1;x\n",
        "qid,docid,docno,rank,score\n1,0,7,0,2.5\n1,1,007,1,1\n2,2,b,0,-1\n",
        '{"1": {"7": 2.5, "007": 1}, "2": {"b": -1}}',
    ],
)
def test_run_files(text, write):
    run = read_run(write("run", text))
    assert (run.to_dict(), list(run["1"])) == (RUN, ["7", "007"])


def test_in_memory_and_back():
    qrels, run = read_qrels(QRELS), read_run(RUN)
    judgments = [ir_measures.Qrel(topic, doc, grade) for topic in QRELS for doc, grade in QRELS[topic].items()]
    results = (ir_measures.ScoredDoc(topic, doc, score) for topic in RUN for doc, score in RUN[topic].items())
    for source in (qrels.to_frame(), judgments, pd.DataFrame(judgments), qrels.to_frame().astype({"qid": int})):
        assert read_qrels(source).to_dict() == QRELS
    for source in (run.to_frame(), results, run.to_table(), run.to_frame().assign(query="red fox")):
        assert read_run(source).to_dict() == RUN
    assert read_qrels(qrels) is qrels and read_run(run) is run
    assert dict(qrels) == dict(qrels) == QRELS  # it is not used up


def test_topics_with_no_results_stay():
    assert read_run({1: {}, 2: {7: 1}}).to_dict() == {"1": {}, "2": {"7": 1.0}}
    assert read_run({"1": {}}).to_dict() == {"1": {}}


def test_only_white_space_splits(write):
    assert read_run(write("run", '1 Q0 a,_"b 1 2.0 x\n')).to_dict() == {"1": {'a,_"b': 2.0}}


def test_ties_go_by_id_descending(write):
    assert list(read_run(write("run", "1 Q0 d10 1 1.0 x\n1 Q0 d9 2 1.0 x\n"))["1"]) == ["d9", "d10"]


@pytest.mark.parametrize(
    ("read", "text", "message"),
    [
        (read_run, '1 Q0 a,_"b 1 2.0 x\n1 Q0 c 2', "file, line 2: expected a result .* found 4 fields"),
        (read_run, "1 Q0 a 1 3 x\n1 Q0 b 2 2 x\n1 Q0 a 3 1 x", "line 3: document 'a' of topic '1' is also on line 1"),
        (read_run, "1 Q0 b 1 2 x\n1 Q0 a 2 nan x", "line 2: topic '1', document 'a': .*finite"),
        (read_run, "1 Q0 a 1 1e999 x", "finite"),
        (read_run, "1 Q0 a 1 high x", "'high' is not a number"),
        (read_run, "1 Q0 my doc 1 2.0 x", "found 7 fields"),
        (read_run, "1 0 a 1", "expected a result"),
        (read_qrels, "1 Q0 a 1 2.0 x", "expected a judgment"),
        (read_qrels, "1 0 a 1\n1 0 5\n", "line 2: expected a judgment"),
        (
            read_qrels,
            "1 0 a 1\n\n1 0 a 0\n",
            "line 3: document 'a' of topic '1', with another grade, is also on line 1",
        ),
        (read_qrels, "1 0 a 0.5", "whole number"),
        (read_qrels, "1 0 a 99999999999", "whole number up to"),
        (read_qrels, "# nothing\n", "no rows"),
    ],
)
def test_errors(read, text, message, write):
    with pytest.raises(InputError, match=message):
        read(write("file", text))


def test_errors_in_memory():
    with pytest.raises(InputError, match=r"topic '1', document 'a': .*finite"):
        read_run({"1": {"b": 2, "a": float("nan")}})
    with pytest.raises(InputError, match="must map to a dictionary"):
        read_qrels({"1": ["a"]})
    with pytest.raises(InputError, match="cannot hold the id 'a b'"):
        list(write_run(read_run({"1": {"a b": 1}})))


def test_written_lines():
    lines = b"1 Q0 7 1 2.5 my_run\n1 Q0 007 2 1 my_run\n2 Q0 b 1 -1 my_run\n"
    assert b"".join(write_run(read_run(RUN), "my run")) == lines


CLOSE = st.builds(lambda base, step: base * (1 + step * 1e-8), st.sampled_from([1.0, -1.0, 1e-46]), st.integers(0, 30))
SCORES = st.lists(CLOSE | st.floats(-1e300, 1e300), min_size=1, max_size=12)


@given(st.lists(SCORES, min_size=1, max_size=3))
def test_the_order_survives_single_precision(rankings):
    rankings = [[1.00000002, 1.00000001], *rankings]
    run = Run.from_dict({topic: dict(enumerate(scores)) for topic, scores in enumerate(rankings)})
    lines = [line.split() for line in b"".join(write_run(run)).decode().splitlines()]
    for topic, ranking in run.items():
        written = {doc: float(score) for own, _, doc, _, score, _ in lines if own == topic}
        assert list(written) == list(ranking)
        for above, below in itertools.pairwise(ranking):
            if ranking[above] == ranking[below]:
                assert written[above] == written[below]
            else:
                assert np.float32(written[above]) > np.float32(written[below])
                if abs(ranking[below]) < 1e38 and np.float32(written[above]) > np.float32(ranking[below]):
                    assert written[below] == ranking[below]


def test_a_run_takes_less_memory_than_dictionaries(write):
    lines = (
        f"{topic} Q0 d{topic * 31 + rank} {rank} {1 / (rank + 1)} x\n" for topic in range(1000) for rank in range(100)
    )
    path = write("run", "".join(lines))
    before = pa.total_allocated_bytes()
    tracemalloc.start()
    run = read_run(path)
    arrays = tracemalloc.get_traced_memory()[0] + pa.total_allocated_bytes() - before
    tracemalloc.stop()
    assert len(run.docs) == 100_000 and arrays < 24 * len(run.docs)  # a dictionary needs over 100 bytes an entry


@pytest.mark.parametrize("collection", [60, 10**6], ids=["ids repeat", "ids differ"])
def test_a_long_run_with_topics_in_any_order(collection, write):
    rng = random.Random(0)
    right = {str(topic): {f"d{doc}": doc % 7 for doc in rng.sample(range(collection), 50)} for topic in range(800)}
    lines = [f"{topic} Q0 {doc} 1 {score} name\n" for topic in right for doc, score in right[topic].items()]
    rng.shuffle(lines)
    run = read_run(write("run", "".join(lines)))
    assert run.to_dict() == right
    assert list(run["5"]) == sorted(right["5"], key=lambda doc: (right["5"][doc], doc), reverse=True)


def test_public_runs_agree_with_ir_measures(data):
    for name in ("results.test", "results.comment.test"):
        path = data / "trec_eval" / name
        theirs = {(line.query_id, line.doc_id): line.score for line in ir_measures.read_trec_run(str(path))}
        assert {(topic, doc): score for topic, docs in read_run(path).items() for doc, score in docs.items()} == theirs
    assert len(read_run(data / "trec_eval" / "results.trunc").docs) == 584
