"""log, show, diff, verify and port, on the toy task."""

import json
import shutil

import numpy as np
import pytest
from scipy import stats

from testbed.versions import load_result

FORMULA = "self.slope * x + self.shift"
MANY = "".join(f"[systems.s{n}]\nguesser.slope = {slope}\n" for n, slope in enumerate([0.2, 0.6, 1.0, 1.2]))


def errors(toy, slope=1.0, shift=0.0):
    return np.array([abs(slope * toy.x[unit] + shift - y) for unit, y in toy.y.items()])


def verify(toy, *options):
    finished = toy("verify", "--json", *options)
    return finished.status, json.loads(finished.out)["status"], json.loads(finished.out)["runs"][0]["reason"]


def test_an_id_is_a_run_a_version_a_prefix_or_a_name(toy):
    first, second = toy.run(), toy.run("[systems.s]\nguesser.slope = [1, 3]")
    assert [v["version"] for v in toy.cli("log", "--json").json["versions"]] == [second["version"], first["version"]]
    assert toy.cli("show", "e", "--json").json["version"] == second["version"]
    assert toy.cli("show", first["version"][:7], "--json").json["version"] == first["version"]
    cell = second["systems"]["s"]["cells"][1]
    shown = toy.cli("show", cell["run"][:8], "--json").json
    assert (
        shown["system"]["guesser"] == {"name": "line", "slope": 3.0, "shift": 0.0} and shown["scores"] == cell["scores"]
    )
    assert all(word in toy.cli("show", cell["run"]).out for word in ("toy_task.py", "numpy", "x.txt", "slope=3"))
    assert "experiments are: e" in toy.cli("show", "nothing").err
    assert "several systems" in toy.cli("export", first["version"]).err


def test_a_stored_result_needs_no_plugin_or_data_to_report(toy, tmp_path):
    toy.run()
    toy.run("[systems.a]\nguesser.shift = 1")
    for name in ("x.txt", "y.txt", "toy_task.py"):
        (tmp_path / name).unlink()
    shutil.rmtree("runs/outputs")
    result = load_result("runs", "e")
    assert list(result.per_unit["a"]["MAE"]) == pytest.approx(errors(toy, shift=1))
    assert [exhibit.title for exhibit in result.exhibits] == ["Systems"]
    assert [past.change for past in result.history] == ["", "a.guesser.shift 0 → 1; system b removed"]


def test_diff_tests_the_change_and_gives_each_parameter_its_share(toy):
    old, new = toy.run("[systems.a]"), toy.run("[systems.a]\nguesser = { slope = 1.5, shift = 0.9 }")
    before, after = errors(toy), errors(toy, 1.5, 0.9)
    slope, shift = errors(toy, slope=1.5).mean() - before.mean(), errors(toy, shift=0.9).mean() - before.mean()
    for ids in ([r["version"] for r in (old, new)], [r["systems"]["a"]["run"] for r in (old, new)]):
        found = toy("diff", *ids, "--json").json
        assert [(c["old"], c["new"]) for c in found["changes"]] == [(1, 1.5), (0, 0.9)]
        assert found["systems"]["a"]["measures"]["MAE"]["p"] == pytest.approx(stats.ttest_rel(after, before).pvalue)
        assert found["systems"]["a"]["movers"][0]["unit"] == list(toy.y)[np.argmax(abs(after - before))]
        assert {share["cause"]: share["effect"] for share in found["shares"]["a"]["MAE"]} == pytest.approx(
            {"guesser.slope": slope, "guesser.shift": shift, "interaction": (after - before).mean() - slope - shift}
        )
    without_plugin = toy.cli("diff", *ids)
    assert without_plugin.status == 0 and "shares are unknown" in without_plugin.out


def test_diff_names_a_change_of_the_split(toy, write):
    write("train.ids", "u00\nu01")
    old, new = (
        toy.run(f"[tuning]\ntrain = {train}\n[systems.a]") for train in ('"train.ids"', '["u00", "u01", "u02"]')
    )
    (change,) = toy("diff", old["version"], new["version"], "--json").json["changes"]
    assert (change["name"], change["old"][:9], change["new"][:7]) == ("tuning.train", "train.ids", "3 units")


def test_diff_pairs_units_by_id(toy):
    old = toy.run()
    toy.put("y.txt", dict(list(toy.y.items())[:0:-1]))
    found = toy("diff", old["version"], toy.run()["version"], "--json").json
    assert [(c["kind"], c["name"]) for c in found["changes"]] == [("data", "y")]
    assert found["systems"]["a"]["shared_units"] == 19 and found["systems"]["a"]["movers"] == []


@pytest.mark.parametrize("outputs_kept", [True, False])
@pytest.mark.parametrize(
    ("formula", "status", "word"),
    [
        (FORMULA + "  # a remark", 0, "identical"),
        (FORMULA + " + 1e-12", 0, "equivalent"),
        (FORMULA + " + 1e-6", 1, "changed"),
    ],
)
def test_verify_judges_the_outputs(toy, tmp_path, outputs_kept, formula, status, word):
    toy.run("[systems.s]\nguesser.slope = [1.9, 2.1]\n[systems.l]\nmean_of = ['s']\nguesser.slope = 'learn'")
    (tmp_path / "e.toml").unlink()
    if not outputs_kept:
        shutil.rmtree("runs/outputs")
    files = toy.stored("**/*")
    toy.edit("toy_task.py", FORMULA, formula)
    assert verify(toy)[:2] == (status, word) and toy.stored("**/*") == files


def test_verify_sees_a_change_in_scoring(toy):
    toy.run()
    toy.edit("toy_task.py", "abs(guesses[unit] - y)", "abs(guesses[unit] + y)")
    assert verify(toy) == (1, "changed", "the output scores otherwise; code toy_task.py changed")


def test_verify_tells_data_apart_from_results_and_finds_it_by_digest(toy, tmp_path):
    toy.run()
    (tmp_path / "far/deep").mkdir(parents=True)
    shutil.move("x.txt", "far/deep/renamed")
    shutil.copy("y.txt", "far")
    assert verify(toy) == (2, "unavailable", "data x: x.txt is missing; --data DIR says where it lies")
    assert verify(toy, "--data", "far")[:2] == (0, "identical")
    toy.put("x.txt", {**toy.x, "u00": 0})
    status, _, reason = verify(toy)
    assert status == 2 and "x.txt has changed" in reason


def test_local_plugins_come_only_from_the_option(toy):
    toy.run()
    toy.edit("toy_task.py", "import testbed\n", "import testbed\nopen('executed', 'w').close()\n")
    for command in ("verify", "port"):
        finished = toy.cli(command)
        assert finished.status == 2 and "--plugin" in finished.out
    assert not (toy.folder / "executed").exists()


def test_port_keeps_the_old_and_reports_cause_order_and_findings(toy):
    old = toy.run(top='baseline = "a"')
    toy.edit("toy_task.py", FORMULA, "2 * " + FORMULA)
    toy.edit("toy_task.py", "Field(default=0.0", "Field(default=5.0")
    (glue,) = toy("port", "--json", "-o", "glue.html").json["ports"]
    assert [(cause["kind"], cause["name"]) for cause in glue["causes"]] == [("code", "toy_task.py")]
    assert glue["systems"]["a"]["measures"]["MAE"]["new"] == pytest.approx(errors(toy, 2).mean())
    assert glue["kendall_tau"]["MAE"] == pytest.approx(-1) and glue["findings"][0]["fate"] == "reversed"
    assert [v["version"] for v in toy.cli("log", "--json").json["versions"]] == [glue["new"], old["version"]]
    assert "Kendall" in (toy.folder / "glue.html").read_text() and verify(toy)[0] == 0


def test_port_names_changed_data(toy):
    toy.run()
    toy.put("x.txt", {**toy.x, "u00": 0})
    assert [(c["kind"], c["name"]) for c in toy("port", "--json").json["ports"][0]["causes"]] == [("data", "x")]


def test_port_estimates_what_it_cannot_rerun(toy):
    toy.put("lost.txt", {**toy.x, "u00": 1})
    old = toy.run(MANY + "[systems.lost]\nrun = 'lost.txt'\n[systems.after]\nmean_of = ['lost']")
    (toy.folder / "lost.txt").unlink()
    toy.edit("toy_task.py", "abs(guesses[unit] - y)", "0.5 + 2 * abs(guesses[unit] - y)")
    (glue,) = toy("port", "--json").json["ports"]
    assert list(glue["not_rerun"]) == ["lost", "after"] and "lost.txt is missing" in glue["not_rerun"]["lost"]
    estimate = glue["estimates"][0]
    assert estimate["estimate"] == pytest.approx(0.5 + 2 * old["systems"]["lost"]["scores"]["MAE"])
    assert (
        estimate["error"] == pytest.approx(0, abs=1e-9) and "estimates, not results" in toy("port", old["version"]).out
    )


def test_a_partial_port_does_not_become_the_newest_version(toy):
    toy.put("lost.txt", toy.x)
    old = toy.run("[systems.a]\n[systems.b]\nguesser.slope = 2\n[systems.lost]\nrun = 'lost.txt'")
    (toy.folder / "lost.txt").unlink()
    for id, systems in (("e", ["a", "b"]), ("e:b", ["b"])):
        new = toy("port", id, "--json").json["ports"][0]["new"]
        assert list(toy("show", new, "--json").json["systems"]) == systems
        assert toy("show", "e", "--json").json["version"] == old["version"]
    assert toy("log").out.count("(partial port)") == 2 and len(toy("port", "--json").json["ports"]) == 1
    assert len(load_result("runs", "e").history) == 1


def test_a_name_means_what_was_last_run(toy):
    first, later = toy.run(), toy.run("[systems.a]")
    assert toy.cli("show", "e", "--json").json["version"] == later["version"]
    assert toy.run()["version"] == toy.cli("show", "e", "--json").json["version"] == first["version"]


def test_diff_gives_shares_for_a_sweep(toy):
    def run(slopes, shift):
        return toy.run(f"[systems.s]\nguesser = {{ slope = {slopes}, shift = {shift} }}")["systems"]["s"]

    old, new, slope, shift = run([1, 1.2], 0), run([1.5, 1.9, 3], 0.4), run([1.5, 1.9, 3], 0), run([1, 1.2], 0.4)
    shares = toy("diff", old["run"], new["run"], "--json").json["shares"]["s"]["MAE"]
    whole, *alone = (system["scores"]["MAE"] - old["scores"]["MAE"] for system in (new, slope, shift))
    assert [share["effect"] for share in shares] == pytest.approx([*alone, whole - sum(alone)])
    paired = toy.run("[systems.s]\nguesser = [{ slope = 2, shift = 1 }, { slope = 3, shift = 2 }]")["systems"]["s"]
    assert "no full grid" in toy("diff", old["run"], paired["run"]).out


def test_ids_that_quote_the_data_stay_out_of_the_records(toy):
    toy.edit("toy_task.py", "    grouped: bool", "    units_quote_data: ClassVar = True\n    grouped: bool")
    old, new = (toy.run(f"[systems.a]\nguesser.slope = {s}", top="grouped = true") for s in ("[1, 2]", "'learn'"))
    assert not any("u0" in file.read_text() for file in toy.stored("*/*-*.json"))
    assert load_result("runs", "e").unit_ids == list(toy.y) and "a,u07," in toy("export", "e", "--what", "scores").out
    named = toy("diff", old["version"], new["version"], "--json").json["systems"]["a"]
    shutil.rmtree("runs/outputs")
    opaque = toy("diff", old["version"], new["version"], "--json").json["systems"]["a"]
    assert named["movers"][0]["unit"] in toy.y and opaque["movers"][0]["unit"] not in toy.y
    assert opaque["measures"] == named["measures"] and verify(toy)[:2] == (0, "identical")
    toy.cli("run", "e.toml", "--force")
    assert load_result("runs", "e").unit_ids == list(toy.y)


def test_names_stay_text(toy):
    toy.run('[systems."=1+1\\u001b[2J"]\n[systems.b]')
    for command in (["log"], ["show", "e"], ["verify"], ["export", "e", "--what", "scores"]):
        out = toy.cli(*command).out
        assert "\x1b" not in out and "=1+1" in out and "\n=" not in out * (command[0] == "export")
