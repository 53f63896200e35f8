"""Experiments on several collections, through the real program."""

import json
import tomllib

import numpy as np
import pytest

SLOPES = [1.0, 2.0, 3.0]
SYSTEMS = f"[systems.a]\n[systems.s]\nguesser.slope = {SLOPES}\n"
CHAIN = SYSTEMS + '[systems.m]\nmean_of = ["s", "a"]\nguesser = { slope = "learn", shift = [0, 1] }\n'
FED = SYSTEMS + '[systems.m]\nmean_of = ["s", "a"]\n'
ACROSS = '[tuning]\nby = "collection"\n'


def write(toy, slopes, rest, keys=None):
    """Write a collection for each true slope."""
    text = 'task = "toy"\nplugins = ["toy_task.py"]\nbaseline = "a"\n'
    for name, slope in slopes.items():
        toy.put(f"{name}.txt", {unit: y + (slope - 2) * toy.x[unit] for unit, y in toy.y.items()})
        text += f'[collections.{name}]\nx = "x.txt"\ny = "{name}.txt"\n{(keys or {}).get(name, "")}\n'
    (toy.folder / "e.toml").write_text(text + rest)
    (toy.folder / "trace").write_text("")


def run(toy, slopes, rest, *options, keys=None):
    write(toy, slopes, rest, keys)
    return toy.cli("run", "e.toml", "--json", *options).json


def test_each_collection_has_the_runs_that_it_has_alone_and_a_new_one_adds_only_its_own(toy):
    alone = toy.run(SYSTEMS, top='baseline = "a"')
    found = run(toy, {"p": 2}, SYSTEMS)
    assert toy.calls("run") == 0
    for name, system in alone["systems"].items():
        assert found["collections"]["p"]["systems"][name] == system | {"cached": True}
        assert found["systems"][name]["interval"]["MAE"] == pytest.approx(system["interval"]["MAE"])
    toy.put("other.txt", {unit: x + 1 for unit, x in toy.x.items()})
    found = run(toy, {"p": 2, "q": 3}, SYSTEMS, "--set", "collections.q.x=other.txt")
    assert toy.calls("load") == 1
    assert [part["systems"]["s"]["cached"] for part in found["collections"].values()] == [True, False]


def test_parts_are_averaged_first_and_never_tune_each_other(toy):
    keys = dict.fromkeys("pq", 'part_of = "whole"')
    found = run(toy, {"p": 3, "q": 3, "r": 1}, ACROSS + SYSTEMS, keys=keys)
    p, q, r = (part["systems"]["s"] for part in found["collections"].values())
    assert [s["chosen"] for s in (p, q, r)] == [[{"guesser.slope": slope}] for slope in (1, 1, 3)]
    mean = ((p["scores"]["MAE"] + q["scores"]["MAE"]) / 2 + r["scores"]["MAE"]) / 2
    assert found["systems"]["s"]["scores"]["MAE"] == pytest.approx(mean)
    price = found["borrowed"][-1]
    assert price["own"] < price["others"] == r["scores"]["MAE"]
    assert price["defaults"] == found["collections"]["r"]["systems"]["a"]["scores"]["MAE"]


def test_a_collections_truth_cannot_reach_its_own_parameters_through_any_chain(toy):
    run(toy, {"p": 2, "q": 2, "r": 2.2}, ACROSS + CHAIN)
    before = {name: toy("export", f"e/{name}", "--what", "model").out for name in "pq"}
    run(toy, {"p": 9, "q": 2, "r": 2.2}, ACROSS + CHAIN)
    assert toy("export", "e/p", "--what", "model").out == before["p"]
    assert toy("export", "e/q", "--what", "model").out != before["q"]
    run(toy, {"p": 9, "q": 2, "r": 2.2}, ACROSS + CHAIN)
    assert toy.calls("load") == 0


def test_train_fits_on_some_collections_and_reports_the_rest(toy):
    found = run(toy, {"p": 2, "q": 3}, '[tuning]\ntrain = ["p"]\n[systems.a]\n[systems.l]\nguesser.slope = "learn"\n')
    assert list(found["collections"]) == ["q"]
    x, y = np.array([toy.x[unit] for unit in toy.y]), np.array(list(toy.y.values()))
    model = tomllib.loads(toy("export", "e", "--what", "model").out)["systems"]
    assert model["l"]["guesser"]["slope"] == pytest.approx(slope := x @ y / (x @ x))
    assert found["systems"]["l"]["scores"]["MAE"] == pytest.approx(np.abs(slope * x - y - x).mean())


@pytest.mark.parametrize("tuning", ["", ACROSS])
def test_the_commands_on_stored_versions(toy, tuning):
    old = run(toy, {"p": 2, "q": 3}, tuning + FED)
    new = run(toy, {"p": 2, "q": 3}, tuning + FED, "--set", "systems.a.guesser.slope=1.5", "--time")
    assert new["systems"]["m"]["cost"]["query_seconds"] > 0
    assert "collection q" in (log := toy("log").out)
    assert "e/q" not in log
    assert not toy("log", "--json").json["unfinished"]
    assert "q.txt" in toy("show", "e").out
    assert toy("show", "e:s", "--json").json["systems"].keys() == {"a", "s"}
    assert toy("report", "e", "--json").json["systems"]["s"]["cost"] == new["systems"]["s"]["cost"]
    toy("report", "e", "-o", "e.html")
    assert "random effects" in (toy.folder / "e.html").read_text()
    moved = toy("diff", old["version"], "e", "--json").json
    assert [change["name"] for change in moved["changes"]] == ["a.guesser.slope"]
    gap = new["systems"]["a"]["scores"]["MAE"] - old["systems"]["a"]["scores"]["MAE"]
    assert moved["systems"]["a"]["measures"]["MAE"]["difference"] == pytest.approx(gap)
    assert "a → s" in toy("diff", "e:a", "e:s").out
    assert toy("verify", "--json").json["status"] == "identical"
    (ported,) = toy("port", "--json").json["ports"]
    assert (ported["new"], ported["causes"]) == (new["version"], [])
    assert toy("export", "e:s", "--what", "scores").out.startswith("collection,unit,MAE")
    assert "e/p:s, e/q:s" in toy("export", "e:s").err


@pytest.mark.parametrize(
    ("rest", "keys", "message"),
    [
        ('[data]\nx = "x.txt"\n', {}, "takes the place of [data]"),
        ('[tuning]\ntrain = ["z"]\n', {}, "Choose from: p, q"),
        ('[tuning]\ntrain = ["p", "q"]\n', {}, "none is left"),
        (ACROSS, dict.fromkeys("pq", 'part_of = "w"'), "two collections"),
        (ACROSS, {"q": "guesser.slope = [1, 2]"}, "must sweep and learn alike"),
        ("", {"q": "z = 1"}, "unknown key 'z' under [collections.q]"),
    ],
)
def test_mistakes_are_named_before_any_work(toy, rest, keys, message):
    write(toy, {"p": 2, "q": 3}, rest + SYSTEMS, keys)
    assert message in toy.cli("run", "e.toml").err
    assert not toy.calls("load")


def test_verify_chooses_across_the_collections_and_takes_the_mean_again(toy, monkeypatch):
    run(toy, {"p": 2, "q": 3}, ACROSS + SYSTEMS)

    def means():
        found = json.loads(toy("verify", "--json").out)["runs"]
        return {verdict["system"]: verdict["status"] for verdict in found if verdict["run"] == "mean"}

    assert means() == {"a": "identical", "s": "identical"}
    with monkeypatch.context() as patch:
        patch.setattr("testbed.experiment.transfer.best_of", lambda *_: 0)
        assert means() == {"a": "identical", "s": "changed"}
    with monkeypatch.context() as patch:
        patch.setattr("testbed.analysis.collections.weights_of", lambda names: dict.fromkeys(names, 1.0))
        assert means() == {"a": "changed", "s": "changed"}
    (toy.folder / "q.txt").unlink()
    assert means() == {"a": "unavailable", "s": "unavailable"}


@pytest.mark.parametrize("tuning", ["", ACROSS])
def test_a_choice_at_the_edge_of_its_range_is_noted_unless_nothing_lies_beyond(toy, tuning):
    def notes(slope, sweep):
        return " ".join(run(toy, {"p": slope, "q": slope}, f"{tuning}[systems.a]\nguesser.{sweep}\n")["notes"])

    assert "a: its sweep chose the largest guesser.slope, 3," in notes(5, f"slope = {SLOPES}")
    assert not notes(2, f"slope = {SLOPES}")
    assert "the smallest guesser.shift, -99," in notes(-200, "shift = [-99, 1, 2]")
    assert not notes(-200, "shift = [-100, 1, 2]")
