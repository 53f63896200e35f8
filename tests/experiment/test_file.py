"""The experiment file: sweeps, defaults, data, `--set`, and what its mistakes are told."""

import gzip

import numpy as np
import pytest

import testbed


def params(result, name="s"):
    return [cell["params"] for cell in result["systems"][name].get("cells", [])]


def test_scores_are_those_worked_out_directly(toy):
    result = toy.run(top='baseline = "a"')
    errors = np.array([2 * toy.x[unit] - y for unit, y in toy.y.items()])
    assert result["units"] == 20
    assert result["systems"]["b"]["scores"] == pytest.approx(
        {"MAE": abs(errors).mean(), "RMSE": (errors**2).mean() ** 0.5}
    )
    assert result["systems"]["a"]["p"] is None and result["systems"]["b"]["p"]["MAE"] < 0.001


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ('guesser = { name = "line", slope = [1, 2] }', [{"guesser.slope": 1}, {"guesser.slope": 2}]),
        ("guesser.slope = [1, 1.0, 2]", [{"guesser.slope": 1}, {"guesser.slope": 2}]),
        ('then = ["line", "line"]', []),
        ('then = [[], ["line"]]', [{"then": []}, {"then": ["line"]}]),
        ('then = ["line", { name = "line", shift = [1, 2] }]', [{"then.1.shift": 1}, {"then.1.shift": 2}]),
        (
            'guesser = ["memory", { name = "line", shift = [1, 2] }]',
            [{"guesser": "memory"}, {"guesser": "line", "guesser.shift": 1}, {"guesser": "line", "guesser.shift": 2}],
        ),
        ('guesser = ["line", { name = "line", shift = 1 }]', [{"guesser": "line"}, {"guesser": "line(shift=1)"}]),
    ],
)
def test_a_list_one_level_deeper_than_its_field_is_a_sweep(toy, table, expected):
    assert params(toy.run(f"[systems.s]\n{table}")) == expected


def test_a_list_of_one_needs_no_brackets_and_true_is_no_number(toy):
    systems = toy.run('[systems.a]\nthen = ["line"]\n[systems.b]\nthen = "line"\n[systems.c]\nthen.name = "line"')[
        "systems"
    ]
    assert len({system["run"] for system in systems.values()}) == 1
    assert "guesser.slope: a number is needed, not true" in toy.attempt("[systems.a]\nguesser.slope = true").err


def test_top_level_keys_are_defaults_that_a_system_overrides(toy):
    plain = toy.run()["systems"]
    result = toy.run('[systems.b]\n[systems.a]\nguesser = "line"', top='guesser = { name = "line", slope = 2 }')
    assert [result["systems"][name]["run"] for name in "ab"] == [plain[name]["run"] for name in "ab"]


def test_set_reaches_into_names_defaults_and_lists(toy):
    systems = '[systems.a]\n[systems.b]\nguesser = "line"\n[systems.c]\nthen = ["line"]'
    options = ["systems.a.guesser.slope=2", "systems.b.guesser.slope = 2", "systems.c.then.0.slope=2", "name=my name"]
    result = toy.run(systems, *(word for option in options for word in ("--set", option)))
    assert result["experiment"] == "my name"
    assert len({system["scores"]["MAE"] for system in result["systems"].values()}) == 1


def test_a_glob_gives_a_system_for_each_file_and_its_name_stands_for_all(toy):
    for name, factor in (("one", 1), ("three", 3)):
        toy.put(f"made/{name}.txt", {unit: factor * x for unit, x in toy.x.items()})
    result = toy.run(
        '[systems.g]\nrun = "made/*.txt"\ncompare = false\n[systems.m]\nmean_of = ["g"]', top='baseline = "g"'
    )
    assert list(result["systems"]) == ["g/one.txt", "g/three.txt", "m"]
    assert result["baselines"] == ["g/one.txt", "g/three.txt"]
    assert result["systems"]["m"]["scores"] == pytest.approx(toy.run()["systems"]["b"]["scores"])


def test_data_is_found_in_another_folder_whatever_its_compression(tmp_path, write):
    from testbed.experiment.sources import find_source

    packed = write("[odd] folder/Docs.jsonl.gz", gzip.compress(b"{}"))
    assert find_source("docs.jsonl", packed.parent).value == find_source("*.jsonl", packed.parent).value == packed
    write("[odd] folder/docs.jsonl.xz", b"")
    with pytest.raises(testbed.InputError, match=r"Docs\.jsonl\.gz, docs\.jsonl\.xz"):
        find_source("docs.jsonl", packed.parent)


def test_a_dataset_supplies_the_data(toy, write):
    hook = 'import testbed\n@testbed.hookimpl\ndef testbed_datasets():\n    return {"here": lambda n: {"x": n, "z": n}}'
    toy.file()
    toy.edit("e.toml", 'x = "x.txt"', 'dataset = "here:x.txt"')
    assert (
        toy.cli("run", "e.toml", "--json", "--plugin", write("sets.py", hook)).json["version"] == toy.run()["version"]
    )


@pytest.mark.parametrize(
    ("top", "systems", "line", "cause"),
    [
        ("", '[systems.a]\nthen = []\nguesser = { name = "line", slop = 1 }', 9, "unknown parameter 'slop'"),
        ("", '[systems.a]\n[systems.a.guesser]\nname = "line"\nshift = -200', 10, "greater than or equal to -100"),
        ("", '[systems.a]\nthen = []\nguesser = "nope"', 9, "no sensor called 'nope'"),
        ('guesser = "nope"', "[systems.a]", 3, "no sensor called 'nope'"),
        ("sead = 1", "[systems.a]", 3, "unknown key 'sead'"),
        ('baseline = "z"', "[systems.a]", 3, "the baseline 'z' is not a system"),
        ('measures = ["F"]', "[systems.a]", 3, "no measure 'F'"),
        ("grouped = [true, false]", "[systems.a]", 3, "cannot be swept"),
        ("", 'z = "x.txt"\n[systems.a]', 7, "unknown key 'z' under [data]"),
        ("", '[systems.a]\nrun = "gone"', 8, "no such file"),
        ("", '[systems.a]\nmean_of = ["z"]', 8, "'z' is not a system"),
        ("", '[systems.a]\nmean_of = ["a"]', 8, "its own output"),
        ("", "[systems.a]\nguesser.slope = []", 8, "at least one value"),
        ("", f"[systems.a]\nguesser = {{ slope = {[*range(300)]}, shift = {[*range(300)]} }}", 8, "limit is 50,000"),
        ("", "[tuning]\nfolds = 1\n[systems.a]", 8, "folds must be"),
        ("", "[systems.a\n", 7, "not valid TOML"),
    ],
)
def test_a_mistake_is_told_with_its_line_before_any_work(toy, top, systems, line, cause):
    finished = toy.attempt(systems, top=top)
    assert finished.status == 2 and f"e.toml, line {line}: " in finished.err and cause in finished.err
    assert toy.calls("load") == 0 and not (toy.folder / "runs").exists()


def test_every_system_is_checked_before_any_runs(toy):
    finished = toy.attempt("[systems.a]\n[systems.z]\nguesser.shift = 99")
    assert "system 'z': a shift of 99" in finished.err and toy.calls("run") == 0


def test_a_dictionary_may_hold_data_and_methods(toy, registry):
    registry.add_files(["toy_task.py"])
    line = registry.find("sensor", "line")
    given = {"task": "toy", "data": {"x": toy.x, "y": toy.y}, "systems": {"b": {"guesser": line(slope=2)}}}
    first, again = testbed.compare(given), testbed.compare({**given, "data": {"x": dict(toy.x), "y": dict(toy.y)}})
    assert first.systems["b"].scores == toy.run()["systems"]["b"]["scores"]
    assert again.systems["b"].cached and "<table" in again._repr_html_()
    assert [exhibit.title for exhibit in again.exhibits] == ["Systems", "Quoted"]
    assert not testbed.compare(given, set={"data.x": {**toy.x, "u00": 5.0}}).systems["b"].cached
