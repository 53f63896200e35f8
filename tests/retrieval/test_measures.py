"""Every family of measures, against ir-measures where it is right, and otherwise against its definition in loops."""

import math

import ir_measures
import pytest
from hypothesis import given
from hypothesis import strategies as st

import testbed
from testbed.retrieval.evaluation.measures import parse

AS_IN_IR_MEASURES = """
    AP AP@3 AP(rel=2) AP(judged_only=True) nDCG nDCG@3 nDCG(judged_only=True)@2 nDCG(gains={0:1,1:7,2:5})@5 P@2 P@20
    P(rel=2,judged_only=True)@2 R@3 R(rel=2)@5 RR RR@2 RR(rel=3) Rprec Rprec(rel=2) Bpref Bpref(rel=2) infAP
    infAP(rel=2) Success@1 Judged Judged@4 SetP SetRelP SetP(judged_only=True) SetR SetF SetF(beta=0.5) SetAP NumRet
    NumRelRet NumRet(rel=2) NumRel NumQ Compat Compat(p=0.5,normalize=False)
""".split()
DOCS = ["0", "1", "2", "3", "10", "007", "7", "a", "d-1", "é"]
TOPICS = ["1", "2", "PLAIN-2", "x-2"]
docs, grades = st.sampled_from(DOCS), st.integers(-2, 4)
orders = st.lists(docs, min_size=1, unique=True)


def dcg(gains):
    return sum(gain / math.log2(rank + 1) for rank, gain in enumerate(gains, 1))


def ndcg(gain, k):
    def value(ranked, judged):
        return dcg(map(gain, ranked[:k])) / (dcg(sorted(map(gain, judged), reverse=True)[:k]) or 1)

    return value


def err(ranked, top):
    stops = [(2**grade - 1) / 2**top for grade in ranked]
    return sum(stop / (at + 1) * math.prod(1 - each for each in stops[:at]) for at, stop in enumerate(stops))


def interpolated(ranked, judged, recall):
    needed, found = int(recall * sum(map(bool, judged)) + 0.5), [bool(grade) for grade in ranked]
    return max([0] + [sum(found[:k]) / k for k in range(1, len(found) + 1) if sum(found[:k]) >= needed])


def accuracy(ranked, _):
    pairs = [i < j for i, a in enumerate(ranked) for j, b in enumerate(ranked) if a and not b]
    return sum(pairs) / len(pairs) if pairs else float(any(ranked))


def user(reads_on, low=0, high=3):
    def value(ranked, _):
        reached, read, gained, seen = 1, 0, 0, 0
        for rank, grade in enumerate(ranked + [0] * (1000 - len(ranked)), 1):
            gain = grade and (min(max(grade, low), high) - low) / (high - low)
            read, gained, seen = read + reached, gained + reached * gain, seen + gain
            if not (reached := reached * reads_on(rank, gain, seen)):
                break
        return gained / read

    return value


BY_DEFINITION = {  # of the grades of the results and of the judgments, none below 0
    'nDCG(dcg="exp-log2")@5': ndcg(lambda grade: 2**grade - 1, 5),
    "nDCG(gains={0:0,1:0.1,2:9.5})": ndcg(lambda grade: {1: 0.1, 2: 9.5}.get(grade, grade), None),
    "ERR@3": lambda ranked, _: err(ranked[:3], 4),
    "ERR(max_rel=6)": lambda ranked, _: err(ranked, 6),
    "RBP(p=0.7)": lambda ranked, judged: 0.3 * sum(g / max(judged) * 0.7**at for at, g in enumerate(ranked) if g),
    "RBP(rel=2)@4": lambda ranked, _: 0.2 * sum(0.8**at for at, grade in enumerate(ranked[:4]) if grade >= 2),
    "IPrec@0": lambda ranked, judged: interpolated(ranked, judged, 0),
    "IPrec@0.3": lambda ranked, judged: interpolated(ranked, judged, 0.3),
    "IPrec@1": lambda ranked, judged: interpolated(ranked, judged, 1),
    "NumRel(rel=2)": lambda _, judged: sum(grade >= 2 for grade in judged),
    "GMAP": lambda ranked, judged: (
        sum(sum(map(bool, ranked[:k])) / k for k, g in enumerate(ranked, 1) if g) / (sum(map(bool, judged)) or 1)
    ),
    "Accuracy": accuracy,
    "SDCG(max_rel=4)@3": lambda ranked, _: dcg(ranked[:3]) / dcg([4, 4, 4]),
    "BPM(T=1.5,max_rel=4)@6": user(lambda rank, _, seen: rank < 6 and seen < 1.5, high=4),
    "INST(T=2,max_rel=3)": user(lambda rank, _, seen: ((rank + 3 - seen) / (rank + 4 - seen)) ** 2),
    "INSQ(min_rel=1,max_rel=3)": user(lambda rank, *_: ((rank + 1) / (rank + 2)) ** 2, low=1),
    "NERR8(max_rel=3)@4": user(lambda rank, gain, _: (rank < 4) * (1 - gain)),
    "NERR9(max_rel=3)@4": user(lambda rank, gain, _: (rank < 4) * (1 - gain) * rank / (rank + 1)),
    "NERR10(max_rel=3)": user(lambda _, gain, seen: 0.9 * (1 - gain)),
    "NERR11(max_rel=3)": user(lambda rank, gain, _: ((rank + 1) / (rank + 2)) ** 2 * (1 - gain)),
}


def novelty(order, subtopics):
    return [
        sum(0.5 ** len(each & set(order[:at])) for each in subtopics if doc in each) for at, doc in enumerate(order)
    ]


def cascade(discount, k, normalized):
    def value(order, subtopics):
        def total(gains):
            return sum(gain * discount(rank) for rank, gain in enumerate(gains[:k], 1))

        best = []
        while left := set().union(*subtopics) - set(best):
            best.append(max(left, key=lambda doc: (novelty([*best, doc], subtopics)[-1], doc)))
        ideal = novelty(best, subtopics) if normalized else [len(subtopics) * 0.5**at for at in range(60)]
        return total(novelty(order, subtopics)) / total(ideal)

    return value


def intent_aware(value):
    return lambda order, subtopics: sum(value(order, each) for each in subtopics) / len(subtopics)


DIVERSITY = {  # of the results, and each subtopic's relevant documents
    "alpha_DCG@5": cascade(lambda rank: 1 / math.log2(rank + 1), 5, False),
    "alpha_nDCG@30": cascade(lambda rank: 1 / math.log2(rank + 1), 30, True),
    "ERR_IA@5": cascade(lambda rank: 1 / rank, 5, False),
    "nERR_IA@3": cascade(lambda rank: 1 / rank, 3, True),
    "NRBP": cascade(lambda rank: 0.5**rank, None, False),
    "nNRBP(beta=0.9)": cascade(lambda rank: 0.9**rank, None, True),
    "P_IA@4": intent_aware(lambda order, relevant: len(relevant & set(order[:4])) / 4),
    "StRecall@2": intent_aware(lambda order, relevant: bool(relevant & set(order[:2]))),
    "AP_IA": intent_aware(lambda order, docs: BY_DEFINITION["GMAP"]([doc in docs for doc in order], [1] * len(docs))),
}


def scored(order):
    return {doc: float(len(order) - rank) for rank, doc in enumerate(order)}


def evaluated(run, qrels, names):
    """Each measure's values, which are the same alone as with the others."""
    run = testbed.Run.from_dict({topic: scored(order) for topic, order in run.items()} | {"all": scored(DOCS)})
    qrels = testbed.formats.read_qrels(qrels)
    together = testbed.evaluate(run, qrels, names, per_topic=True)
    assert together == {name: testbed.evaluate(run, qrels, name, per_topic=True)[name] for name in names}
    return together


def test_every_measure_of_ir_measures_is_tested(registry):
    tested = {type(parse(name).formula) for name in [*AS_IN_IR_MEASURES, *BY_DEFINITION, *DIVERSITY]}
    offered = registry.offers("measure")
    assert {offer.load() for (offer,) in offered.values()} == tested
    assert {each.NAME for each in vars(ir_measures).values() if isinstance(each, ir_measures.Measure)} <= set(offered)


@given(
    st.dictionaries(st.sampled_from(TOPICS), st.tuples(orders, st.dictionaries(docs, grades, min_size=1)), min_size=1)
)
def test_measures_of_grades(topics):
    run, qrels = ({topic: pair[side] for topic, pair in topics.items()} for side in (0, 1))
    ours = evaluated(run, qrels, [*AS_IN_IR_MEASURES, *BY_DEFINITION])
    for topic, (order, judged) in topics.items():
        ranked, known = [max(judged.get(doc, 0), 0) for doc in order], [max(grade, 0) for grade in judged.values()]
        for name, definition in BY_DEFINITION.items():
            assert ours[name][topic] == pytest.approx(definition(ranked, known)), name
        for name in AS_IN_IR_MEASURES:
            theirs = eval(name, vars(ir_measures).copy())
            if max(judged.values()) >= theirs.params.get("rel", 1) - 1:  # or trec_eval reads past the end of an array
                expected = theirs.calc_aggregate({"1": judged}, {"1": scored(order)})
                assert ours[name][topic] == pytest.approx(expected), name
            assert parse(name).name == parse(theirs).name == str(theirs)


def test_a_standard_name_means_the_same_measure():
    for name in [
        *AS_IN_IR_MEASURES,
        *BY_DEFINITION,
        *DIVERSITY,
        "ndcg(gains={0:0,1:1})",
        "rbp",
        "iprec_at_recall_0.10",
    ]:
        assert parse(parse(name).name) == parse(name)


by_subtopic = st.dictionaries(st.tuples(st.sampled_from("123"), docs), grades, min_size=1)


@given(st.dictionaries(st.sampled_from(TOPICS), st.tuples(orders, by_subtopic), min_size=1))
def test_measures_of_diversity(topics):
    qrels = [
        ir_measures.Qrel(topic, doc, grade, subtopic)
        for topic, (_, judged) in topics.items()
        for (subtopic, doc), grade in judged.items()
    ]
    ours = evaluated({topic: order for topic, (order, _) in topics.items()}, qrels, list(DIVERSITY))
    for topic, (order, judged) in topics.items():
        relevant = [{doc for (own, doc), grade in judged.items() if own == each and grade > 0} for each in "123"]
        for name, definition in DIVERSITY.items():
            expected = definition(order, list(filter(None, relevant))) if any(relevant) else 0
            assert ours[name][topic] == pytest.approx(expected), name


@pytest.mark.parametrize(
    ("qrels", "run", "expected"),
    [
        ({"1": {"0": 1, "1": 1, "7": 0}}, {"1": "500 600 700"}, {'nDCG(dcg="exp-log2")@10': 0, "ERR@10": 0}),
        ({"1": {"a": 1, "b": 0}, "2": {"c": 0, "spam": -2}}, {"1": "a b", "2": "c spam"}, {"AP": 0.5}),
        ({"PLAIN-2": {"a": 1}}, {"PLAIN-2": "a"}, {"ERR@10": 0.0625, "ERR(max_rel=1)@10": 0.5}),
        ({"1": {"a": 1, "b": 2}}, {"1": "a b"}, {"nDCG(gains={0:0,1:0.1,2:1.0})": 0.6876}),
        ({"1": {"a": 1, "b": 1}}, {"1": "a x b"}, {"RBP(p=0.8)": 0.328, "IPrec@1": 2 / 3, "α_nDCG@1": 1}),
        ({"1": {"a": 1}, "2": {"a": 1}}, {"1": "a", "2": "x y z a"}, {"gm_map": 0.5, "gmap": 0.5, "NumQ": 2}),
        ({"1": {"a": 1}, "2": {"a": 1}}, {"1": "a"}, {"GMAP": 1e-5**0.5, "NumRel": 2, "Judged@3": 0.5}),
        ({"1": {"a": 1, "b": 10**6}}, {"1": "a b"}, {"nDCG(dcg='exp-log2')": 1 / math.log2(3), "ERR": 0.5}),
    ],
)
def test_values_worked_out_by_hand(qrels, run, expected):
    run = {topic: scored(order.split()) for topic, order in run.items()}
    assert testbed.evaluate(run, qrels, list(expected)) == pytest.approx(expected, abs=5e-5)
