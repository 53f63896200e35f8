"""Cross-validation, held to plain loops and to the rule that a unit's truth cannot reach its own result."""

import tomllib

import numpy as np
import pytest

FOLDS = '[tuning]\nfolds = "folds.txt"\n'
SLOPES = [1.8, 1.9, 2.0, 2.1, 2.2]
SWEEP = f"[systems.s]\nguesser.slope = {SLOPES}\n"
LEARNER = '[systems.l]\nguesser.slope = "learn"\n'
CHAIN = SWEEP + LEARNER + '[systems.m]\nmean_of = ["s", "l"]\nguesser = { slope = "learn", shift = [-1, 0, 1] }\n'


@pytest.fixture
def folds(toy):
    toy.put("folds.txt", folds := {unit: n % 4 for n, unit in enumerate(toy.y)})
    return folds


def best_slope(toy, units):
    return min(SLOPES, key=lambda slope: sum(abs(slope * toy.x[unit] - toy.y[unit]) for unit in units))


def fitted_slope(toy, units):
    return sum(toy.x[unit] * toy.y[unit] for unit in units) / sum(toy.x[unit] ** 2 for unit in units)


@pytest.mark.parametrize(("systems", "name", "tune"), [(SWEEP, "s", best_slope), (LEARNER, "l", fitted_slope)])
def test_each_unit_gets_what_the_other_folds_chose(toy, folds, systems, name, tune):
    system = toy.run(FOLDS + systems)["systems"][name]
    expected = {unit: x * tune(toy, [u for u in toy.y if folds[u] != folds.get(unit)]) for unit, x in toy.x.items()}
    assert len({round(expected[unit] / x, 9) for unit, x in toy.x.items()}) > 1
    assert toy.output(system["run"]) == pytest.approx(expected)
    assert system["scores"]["MAE"] == pytest.approx(np.mean([abs(expected[unit] - y) for unit, y in toy.y.items()]))


def test_a_folds_truth_cannot_reach_its_own_output_through_any_chain(toy, folds):
    before = toy.output(toy.run(FOLDS + CHAIN)["systems"]["m"]["run"])
    toy.put("y.txt", {unit: y - 3 * (folds[unit] == 0) for unit, y in toy.y.items()})
    after = toy.output(toy.run(FOLDS + CHAIN)["systems"]["m"]["run"])
    assert {unit for unit in toy.x if before[unit] == after[unit]} == {unit for unit in folds if folds[unit] == 0}


@pytest.mark.parametrize("tuning", ["", "[tuning]\nfolds = 2\n", '[tuning]\ntrain = ["u00", "u01", "u02", "u03"]\n'])
def test_cells_that_learn_are_never_chosen_by_their_training_scores(toy, tuning):
    cells = '[systems.s]\nguesser = ["memory", { name = "line", slope = 2 }]'
    assert {choice["guesser"] for choice in toy.run(tuning + cells)["systems"]["s"]["chosen"]} == {"line"}


def test_a_train_split_reports_every_system_on_the_rest(toy, write):
    training, rest = list(toy.y)[:8], list(toy.y)[8:]
    write("train.ids", "\n".join(training))
    result = toy.run('[tuning]\ntrain = "train.ids"\n[systems.a]\n' + SWEEP)
    assert result["units"] == 12 and result["systems"]["s"]["chosen"] == [{"guesser.slope": best_slope(toy, training)}]
    assert result["systems"]["a"]["scores"]["MAE"] == pytest.approx(np.mean([abs(toy.x[u] - toy.y[u]) for u in rest]))
    assert [line.split(",")[0] for line in toy("export", "e:a", "--what", "scores").out.split()] == ["unit", *rest]


@pytest.mark.parametrize(
    "text", ["u00 u01\nu02, u03", '\ufeffid\r\n"u00"\r\nu01,\r\n\r\nu02\r\nu03', "# ids\nu00\tu01;u02 u03"]
)
def test_a_file_of_training_ids_may_be_saved_in_any_usual_way(toy, write, text):
    write("train.ids", text)
    assert toy.run('[tuning]\ntrain = "train.ids"\n' + SWEEP)["units"] == 16


def test_the_exported_model_runs_without_truth(toy, write):
    stitched = toy.output(toy.run(CHAIN)["systems"]["m"]["run"])
    model = toy("export", "e:m", "--what", "model").out
    assert tomllib.loads(model)["systems"]["l"]["guesser"]["slope"] == pytest.approx(fitted_slope(toy, toy.y))
    applied = toy("run", write("new.toml", f'task = "toy"\n[data]\nx = "x.txt"\n{model}'))
    assert applied.status == 0 and "not scored" in applied.out
    assert toy.output("new:m")["u23"] == stitched["u23"]


def test_a_later_system_gets_the_same_inputs_from_the_store(toy):
    toy.run(SWEEP + LEARNER)
    later = toy.run(CHAIN)
    assert [system["cached"] for system in later["systems"].values()] == [True, True, False]
    assert toy.run(CHAIN, "--runs", "other")["version"] == later["version"]


@pytest.mark.parametrize(
    "line", ["{u},{f}\r\n", "{u}\t{f}\n\n", '"{u}";"{f}"\n', "  {u}   {f} \n", "{u},{f},,\n"], ids=repr
)
@pytest.mark.parametrize("header", [False, True])
def test_a_file_of_folds_may_be_saved_in_any_usual_way(toy, folds, write, line, header):
    clean = toy.run(FOLDS + SWEEP)["systems"]["s"]
    top = "\ufeff" + line.format(u="unit", f="fold") if header else ""
    write("folds.txt", top + "".join(line.format(u=unit, f=fold + 1) for unit, fold in folds.items()))
    saved = toy.run(FOLDS + SWEEP)["systems"]["s"]
    assert (saved["scores"], saved["chosen"]) == (clean["scores"], clean["chosen"])


def test_folds_must_cover_the_units_and_keep_groups_whole(toy, folds):
    assert "one group, 'u0'" in toy.attempt(FOLDS + SWEEP, top="grouped = true").err
    assert len(toy.run(SWEEP, top="grouped = true")["systems"]["s"]["chosen"]) == 2
    toy.put("folds.txt", {**folds, "u02": "#N/A"})
    assert "folds.txt, line 3" in toy.attempt(FOLDS + SWEEP).err
    toy.put("folds.txt", {unit: fold for unit, fold in folds.items() if unit != "u07"})
    assert "'u07'" in toy.attempt(FOLDS + SWEEP, top="seed = 1").err and toy.calls("run") == 0
