"""The task: its readers, its measures and its experiment file."""

import numpy as np
import pyarrow as pa
import pytest

import testbed
from testbed_sensing.top_m.task import TopM, Watching

LOG = "author,time\n007,0\n007,10\n7,3599\n007,3600\nc,7300\n007,10800\n"


def load(task, **data):
    return task.load(testbed.Sources(data))


def rates(population):
    return dict(zip(population.names.to_pylist(), population.means.tolist(), strict=True))


def test_measures_by_hand(write):
    task = TopM(m=3, repeats=1)
    data = load(task, arms=write("arms.csv", "author,p\na,0.9\nb,0.5\nc,0.4\nd,0.35\ne,0.1\n"))
    table = pa.table({"unit": ["1"] * 3, "author": ["d", "b", "c"], "slots": [4.0] * 3, "pulls": [8.0] * 3})
    rows = {name: column[0] for name, column in task.score(testbed.Output(table), data, []).rows.items()}
    assert rows == pytest.approx({"StrongError": 0.4, "WeakError": 0.05, "Recall": 2 / 3, "Slots": 4, "Pulls": 8})


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"slot": "1h"}, {"007": 3 / 4, "7": 1 / 4, "c": 1 / 4}),
        ({"slot": 3600, "slots": 2}, {"007": 1, "7": 1 / 2, "c": 0}),
        ({"slots": 2}, {"007": 1, "7": 1 / 2, "c": 1 / 2}),
    ],
)
def test_a_replayed_rate_is_the_share_of_slots_with_a_post(write, settings, expected):
    assert rates(load(TopM(**settings), activity=write("log.csv", LOG))) == expected


def test_a_log_as_a_spreadsheet_saves_it(write):
    typed = "\ufeffWho;Time\r\nb;2020-01-01 02:00\r\n\r\n a ;2020-01-01 00:00\r\na;2020-01-01 01:30\r\n"
    task = TopM(slot="1h", columns={"author": "Who"})
    assert rates(load(task, activity=write("log.csv", typed))) == {"a": 2 / 3, "b": 1 / 3}


@pytest.mark.parametrize(
    ("key", "text", "message"),
    [
        ("arms", "author,p\na,0.5\nb,1.5\n", "line 3: p must be a probability"),
        ("arms", "author,p\na,0.5\nb,\n", "line 3: .*blank"),
        ("arms", "author,p\na,0.5\na,0.2\n", "line 3: .*also on line 2"),
        ("activity", "author,time\na,5\nb,\n", "line 3: the time is blank"),
        ("activity", "author,time\na,5\nb,5\n", "same time"),
    ],
)
def test_bad_data_is_named(write, key, text, message):
    with pytest.raises(testbed.Error, match=message):
        load(TopM(), **{key: write("data.csv", text)})


def test_the_order_of_users_tells_a_sensor_nothing():
    task = TopM(users=50, m=1, batch=1, slots=1, repeats=40, peak=1e-9)
    output = task.run(Watching(sensor="uniform"), load(task), testbed.Job())
    assert len(set(output.table["author"].to_pylist())) > 15


def test_impossible_requests_are_refused_before_the_run(write):
    data = load(TopM(), activity=write("log.csv", LOG))
    with pytest.raises(testbed.Error, match="m is 100, but there are only 3 users"):
        TopM().check(Watching(), data)
    with pytest.raises(testbed.Error, match="guarantee on a log"):
        TopM(m=1).check(Watching(sensor={"name": "lucb", "epsilon": 0.1}), data)


def test_the_experiment_takes_a_file_of_means(cli, write, root):
    arms = write("arms.csv", "author,p\n" + "".join(f"u{i},{float(i < 2)}\n" for i in range(12)))
    settings = [f"data.arms={arms}", "m=2", "batch=4", "slots=30", "repeats=2"]
    result = cli("run", root / "experiments/top-m.toml", *(f"--set={setting}" for setting in settings), "--json").json
    assert result["units"] == 2
    assert [system["scores"]["StrongError"] for system in result["systems"].values()] == [0] * 9


def test_the_default_batch_leaves_a_small_population_something_to_choose():
    task = TopM(users=95, m=5, slots=20, repeats=1)
    scores = task.score(task.run(Watching(sensor="uniform"), load(task), testbed.Job()), load(task), [])
    assert scores.rows["Pulls"].tolist() == [20 * 10]
    assert "a tenth of the 95" in scores.notes[0]


@pytest.mark.parametrize(("m", "batch"), [(20, 100), (100, 300)])
def test_bayes_beats_uniform_on_collegemsg(data, m, batch):
    task = TopM(m=m, batch=batch, slot="1d", repeats=8)
    log = load(task, activity=data / "activity/collegemsg.csv")
    uniform, bayes = (
        np.mean(task.score(task.run(Watching(sensor=name), log, testbed.Job()), log, []).rows["StrongError"])
        for name in ("uniform", "bayes")
    )
    assert (len(log.names), log.activity.slots) == (1350, 194)
    assert bayes < uniform
