"""`pool`, `agree`, and the file of judgments."""

import csv
import itertools
import json

import numpy as np
import openpyxl
import pytest
from sklearn.metrics import cohen_kappa_score

import testbed
from testbed import formats
from testbed_judging.desk import Desk
from testbed_judging.rounds import Rounds


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def as_excel_saves(rows, path):
    """Long numbers lose their digits, and the rows are sorted anew."""
    cells = [list(rows[0]), *({**row, "doc": float(row["doc"])}.values() for row in reversed(rows))]
    if path.suffix == ".csv":
        with path.open("w", encoding="utf-8-sig", newline="") as file:
            csv.writer(file, delimiter=";").writerows(cells)
        return
    book = openpyxl.Workbook()
    for row in cells:
        book.active.append(list(row))
    book.save(path)


@pytest.mark.parametrize("name", ["back.csv", "back.xlsx"])
def test_a_sheet_comes_back_whole(cli, files, planted, tmp_path, name):
    _, qrels = planted
    assert cli("pool", *files, "--size", 80, "-o", "sheet.csv").status == 0
    rows = [row | {"grade": qrels[row["topic"]][row["doc"]]} for row in rows_of(tmp_path / "sheet.csv")]
    assert (len(rows), rows[0]["query"], rows[0]["text"][:7]) == (80, "the red fox", "'=Foxes")
    rows[0] |= {"grade": "Skip", "note": "unreadable; café"}
    as_excel_saves(rows, tmp_path / name)
    assert cli("pool", *files, "--read", name, "--assessor", "one").status == 0
    saved = (tmp_path / "judged.jsonl").read_bytes()
    found = cli("pool", *files, "--read", name, "--assessor", "one", "--export", "out.txt", "--json").json
    assert (tmp_path / "judged.jsonl").read_bytes() == saved
    assert "unreadable; café".encode() in saved
    wanted = {(row["topic"], row["doc"], row["grade"]) for row in rows[1:]}
    for file in "judged.jsonl", "out.txt":
        assert {(t, d, g) for t, judged in formats.read_qrels(file).items() for d, g in judged.items()} == wanted
    assert found["judged"] == 79
    assert "95% interval" in cli("pool", *files).out
    assert cli("pool", *files, "--baseline", "run0", "--json").json["systems"]["run3"]["p"]["nDCG@10"] < 0.05
    assert "Possible" in cli("pool", *files, "--depth", 20).out  # the sample was of another pool
    assert cli("eval", "judged.jsonl", "run0").status == 0


def test_nothing_is_lost_to_a_mistake(cli, files, write, tmp_path):
    cli("pool", *files, "--size", 3, "-o", "sheet.csv")
    keys, saved = [row["key"] for row in rows_of(tmp_path / "sheet.csv")], (tmp_path / "judged.jsonl").read_bytes()
    write("bad.csv", f"key,grade\n{keys[0]},1\n{keys[1]},7\n")
    write("alien.csv", "key,grade\nk123,1\n")
    write("qrels.txt", "1 0 a 1\n")
    for message, arguments in {
        "line 3: a grade is 0 to 3": ["--read", "bad.csv"],
        "no pair in this pool": ["--read", "alien.csv"],
        "may hold grades": ["--size", 3, "-o", "sheet.csv"],
        "holds the judgments": ["--export", "judged.jsonl"],
        "one of the inputs": ["--export", "run0"],
        "no file of `judge`": ["--into", "qrels.txt"],
        "there is no file missing": ["missing"],
    }.items():
        assert message in cli("pool", *files, *arguments).err
    assert (tmp_path / "judged.jsonl").read_bytes() == saved


def test_the_file_gives_back_the_same_pool_after_a_crash_and_a_merge(planted, tmp_path, caplog):
    runs, qrels = planted
    desk = Desk(testbed.Pool(runs), path := tmp_path / "judged.jsonl")
    for _ in range(60):
        desk.say("one", [(pair, qrels[pair[0]][pair[1]], "") for pair in desk.offer(1)])
    assert len(desk.pool.draws) == 30
    lines = path.read_text().splitlines(keepends=True)
    path.write_text("".join(["<<<<<<< HEAD\n", *lines[40:], "=======\n", *lines[:50], ">>>>>>> b\n", lines[0][:30]]))
    again = Desk(testbed.Pool(runs), path)
    assert "cut short" in caplog.text
    assert again.pool.interval("run0", "run1") == pytest.approx(desk.pool.interval("run0", "run1"))
    last = again.undo("one")
    for assessor, grade in ("a", 3), ("b", 0), ("c", 2), ("b", 1):
        again.say(assessor, [((last.topic, last.doc), grade, "")])
    assert formats.read_qrels(path)[last.topic][last.doc] == 2


@pytest.mark.parametrize("check", [0, 0.5, 1])
def test_a_round_visits_each_topic_once_and_a_restart_loses_no_pair(planted, tmp_path, check):
    (runs, qrels), seen = planted, []

    def work(count):
        rounds = Rounds(Desk(testbed.Pool(runs), tmp_path / "judged.jsonl", check), 6)
        while len(seen) < count and (pair := rounds.after(seen[-1][0] if seen else None, ())):
            rounds.desk.say("one", [(pair, qrels[pair[0]][pair[1]], "")])
            seen.append(pair)
        return rounds

    rounds = work(72)
    visits = [topic for topic, _ in itertools.groupby(topic for topic, _ in seen)]
    assert len(visits) == len(set(visits))
    assert (rounds.left(), len(rounds.desk.pool.draws), rounds.desk.pool.checked) == (0, 72 * check, check > 0)
    one = rounds.after(None, ())
    assert rounds.after(None, [one])[0] != one[0]
    work(100)
    assert work(1000).desk.pool.progress() == (len(seen), len(set(seen)))


def test_an_experiment_with_no_qrels_gives_runs_to_judge(cli, files, write):
    write("e.toml", '[data]\ntopics = "topics.tsv"\n[systems.a]\nrun = "run0"\n[systems.b]\nrun = "run3"\n')
    found = cli("run", "e.toml", "--json").json
    assert (found["units"], set(found["systems"]["a"]["scores"].values())) == (0, {None})
    names = [found["systems"]["a"]["run"], "e:b"]
    stored, plain = (
        cli("pool", *runs, *files[4:6], "--size", 5, "-o", f"{runs[1][0]}.csv", "--json").json
        for runs in (names, ["run0", "run3"])
    )
    assert list(stored["systems"].values()) == list(plain["systems"].values())


def test_agreement_against_its_definitions(cli, files, planted, write):
    _, qrels = planted
    random = np.random.default_rng(0)
    other = {t: {d: g if random.random() < 0.1 else 3 - g for d, g in judged.items()} for t, judged in qrels.items()}
    write("a.json", json.dumps(qrels | {"99": {"x": 1}}))
    write("b.json", json.dumps(other))
    found = cli("agree", "a.json", "b.json", "run0", "run3", "--rel", 2, "--json").json
    a, b = (np.array([g for judged in side.values() for g in judged.values()]) for side in (qrels, other))
    assert (found["pairs"], found["confusion"][0][3]) == (len(a), ((a == 0) & (b == 3)).sum())
    assert found["kappa"] == pytest.approx(cohen_kappa_score(a, b))
    assert found["kappa_binary"] == pytest.approx(cohen_kappa_score(a >= 2, b >= 2))
    counts = np.bincount(values := np.concatenate([a, b]))
    ends = [[sorted((c, k)) for c in range(4)] for k in range(4)]
    distance = np.array(
        [[(counts[c : k + 1].sum() - (counts[c] + counts[k]) / 2) ** 2 for c, k in row] for row in ends]
    )
    expected = distance[values[:, None], values].sum() / (len(values) * (len(values) - 1))
    assert found["alpha"] == pytest.approx(1 - distance[a, b].mean() / expected)
    assert found["tau"] == -1
    assert found["changed"] == [{"system": "run3", "other": "run0", "findings": ["worse", "better"]}]
    assert "1 of 1 findings change" in cli("agree", "a.json", "b.json", "run0", "run3").out
