"""`sense watch` and `sense budget`."""

import numpy as np
import pytest

from testbed.formats import strings
from testbed_sensing.top_m.monitor import Monitor, Settings

START = ["sense", "watch", "state", "--users", "users.txt", "--m", 1, "--batch", 2, "--slots", 6]


@pytest.fixture
def watched(cli, write):
    """Start a watch, and return the first slot's users."""
    write("users.txt", "007\r\n@bo\r\n\r\nce\u0301\r\n=d\r\n")
    return cli(*START).out.splitlines()


def test_a_whole_watch(cli, write, watched):
    for _ in range(6):
        assert len(watched) == 2
        write("seen.txt", "cé\n" if "cé" in watched else "")
        watched = cli("sense", "watch", "state", "--seen", "seen.txt").out.splitlines()
    rank, author, posted, pulls = watched[1].split(",")
    assert (watched[0], rank, author, posted) == ("rank,author,posted,watched", "1", "cé", pulls)
    assert "ended after slot 6" in cli("sense", "watch", "state", "--seen", "seen.txt").err


@pytest.mark.parametrize("sensor", ["uniform", "halving", "quantiling", "lucb", "lucb-batch", "sar", "bayes"])
def test_saving_after_every_slot_changes_nothing(sensor, tmp_path):
    settings, names = Settings(m=3, batch=8, slots=25, sensor=sensor), [f"u{user:02}" for user in range(30)]
    kept, saved, random = *(Monitor.begin(settings, strings(names)) for _ in range(2)), np.random.default_rng(0)
    while len(kept.pending()):
        watched = kept.named(kept.pending()).to_pylist()
        assert saved.named(saved.pending()).to_pylist() == watched
        posters = strings([name for name in watched if random.random() < int(name[1:]) / 40])
        for monitor in (kept, saved):
            monitor.see(posters, tmp_path)
        saved.save(tmp_path / "state")
        saved = Monitor.load(tmp_path / "state")
    assert saved.best() == kept.best()


def test_repeated_calls_count_once(cli, write, watched):
    assert cli(*START).out.splitlines() == watched
    write("seen.csv", f"Author;Posted\n{watched[0]};no\n{watched[1]};yes\n")
    first, again = (cli("sense", "watch", "state", "--seen", "seen.csv", "--number", 1, "--json").json for _ in "12")
    assert first == again
    assert (first["slot"], first["best"]) == (2, [{"rank": 1, "author": watched[1], "posted": 1, "watched": 1}])


def test_a_table_with_no_rows_means_that_nobody_posted(cli, write, watched):
    assert cli("sense", "watch", "state", "--seen", write("seen.csv", "author\n"), "--json").json["done"] == 1


def test_a_stop_while_saving_keeps_the_old_state(cli, write, watched, monkeypatch):
    def stop(stream, **_):
        stream.write(b"half")
        raise OSError("disk full")

    monkeypatch.setattr(np, "savez", stop)
    assert cli("sense", "watch", "state", "--seen", write("seen.txt", "")).status == 2
    assert cli("sense", "watch", "state").out.splitlines() == watched


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["state", "--seen", "users.txt"], "not among the users watched in slot 1"),
        (["state", "--seen", "users.txt", "--number", 3], "the watch is at slot 1"),
        (["state", "--m", 2], "--m cannot change it"),
        (["users.txt", "--users", "users.txt"], "not the state of a watch"),
        (["other"], "no watch here yet"),
        (["other", "--users", "users.txt", "--m", 1, "--batch", 2], "needs --slots"),
        (["other", "--users", "users.txt", "--m", 5, "--batch", 2, "--slots", 3], "only 4 users"),
        (["other", "--users", "escape.txt", "--m", 1, "--batch", 2, "--slots", 3], "control character"),
    ],
)
def test_a_mistake_changes_no_file(cli, write, watched, tmp_path, arguments, message):
    write("escape.txt", "a\x1b[2Jb\n")
    before = [(tmp_path / name).read_bytes() for name in ("state", "users.txt")]
    finished = cli("sense", "watch", *arguments)
    assert finished.status == 2
    assert message in finished.err
    assert [(tmp_path / name).read_bytes() for name in ("state", "users.txt")] == before
    assert not (tmp_path / "other").exists()


def test_a_watch_played_on_a_log(cli, write):
    log = write("log.csv", "author,time\na,0\nb,100\nb,3700\nb,7300\nc,7400\n")
    finished = cli("sense", "watch", "state", "--activity", log, "--slot", "1h", "--m", 1, "--batch", 3)
    assert finished.out == "rank,author,posted,watched\n1,b,3,3\n"


def test_budget_for_one_user(cli):
    methods = cli("sense", "budget", "--epsilon", 0.1, "--delta", 0.05, "--slot", "1h", "--json").json["methods"]
    assert methods == {"hoeffding": {"slots": 185, "pulls": 185, "seconds": 185 * 3600}}  # ln 40 / 0.02 = 184.4


def test_a_guaranteed_watch_takes_the_slots_that_budget_says(cli, write):
    size = ["--m", 2, "--batch", 4]
    methods = cli("sense", "budget", "--epsilon", 0.4, "--delta", 0.2, "--users", 15, *size, "--json").json["methods"]
    assert methods["uniform"]["slots"] == 15 * 56 / 4
    assert methods["enhanced-halving"]["pulls"] == 15 * 1843 + 8 * 3768
    log = write("log.csv", "author,time\n" + "".join(f"u{second % 15},{second}\n" for second in range(300)))
    sensor = ["--sensor", '{name="uniform", epsilon=0.4, delta=0.2}']
    state = cli("sense", "watch", "state", "--activity", log, "--slot", "1s", *size, *sensor, "--json").json
    assert (state["done"], state["finished"]) == (210, True)


def test_spellings_of_a_name_are_one_user(cli, write):
    start = "--users", write("users.txt", "ann\nAnn\nBo\n"), "--m", 1, "--batch", 3, "--slots", 1
    assert sorted(cli("sense", "watch", "state", *start).out.split()) == ["Ann", "Bo"]
    best = cli("sense", "watch", "state", "--seen", write("seen.txt", "@ＡＮＮ\n"), "--json").json["best"]
    assert [(user["author"], user["posted"]) for user in best] == [("Ann", 1)]
