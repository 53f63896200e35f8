"""Whatever goes wrong, the store stays whole and the runs that finished are kept."""

import contextlib
import errno
import json
import signal
import subprocess
import sys
import time

import pytest

from testbed.core.writing import atomic_write
from testbed.store import store

SWEEP = f"[systems.s]\nguesser.shift = {[n / 1000 for n in range(150)]}"


def start(*arguments):
    command = [sys.executable, "-m", "testbed", *arguments]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


@pytest.mark.parametrize(
    ("fault", "told"),
    [
        ("raise", "ZeroDivisionError: boom"),
        ("nan", "MAE is nan for unit 'u00'"),
        ("shape", "length"),
        ("exit", "exit(0)"),
        ("file", "weights: No such file"),
        ("interrupt", ""),
    ],
)
def test_a_faulty_plugin_is_named_with_its_system(toy, fault, told):
    finished = toy.attempt(f'[systems.a]\n[systems.bad]\nguesser = {{ name = "faulty", fault = "{fault}" }}')
    assert finished.status == (2 if told else 130) and finished.out == ""
    assert not told or ("system 'bad'" in finished.err and told in finished.err and "Traceback" not in finished.err)
    assert toy.run("[systems.a]")["systems"]["a"]["cached"] and toy.stored("*/.*.tmp") == []


@pytest.mark.parametrize("room", range(1, 12, 2))
def test_a_full_disk_leaves_nothing_half_written(toy, monkeypatch, room):
    expected, writes = toy.run("[systems.a]\n[systems.b]\nguesser.shift = 1", "--runs", "ok"), []

    @contextlib.contextmanager
    def filling(path):
        with atomic_write(path) as stream:
            yield stream
            writes.append(path)
            if len(writes) >= room:
                stream.truncate(10)
                raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(store, "atomic_write", filling)
        finished = toy.cli("run", "e.toml")
    assert finished.status == 2 and "No space left" in finished.err and toy.stored("**/.*.tmp") == []
    again = toy.cli("run", "e.toml", "--json")
    assert again.json["version"] == expected["version"] and again.err == ""


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_rerun_picks_up_where_a_stopped_one_ended(toy, stop):
    process = start("run", toy.file(SWEEP))
    while len(toy.stored("runs/*.json")) < 10 and process.poll() is None:
        time.sleep(0.005)
    process.send_signal(stop)
    assert "Traceback" not in process.communicate()[1] and process.returncode in (-signal.SIGKILL, 130)
    assert stop == signal.SIGKILL or toy.stored("*/.*.tmp") == []
    kept, again = len(toy.stored("runs/*.json")), toy.attempt(SWEEP)
    assert again.status == 0 and again.err == "" and toy.calls("run") == 150 - kept


def test_two_processes_at_once_agree_and_leave_one_record_a_run(toy):
    file = toy.file(f"[systems.s]\nguesser.shift = {list(range(30))}")
    results = [json.loads(process.communicate()[0]) for process in [start("run", file, "--json") for _ in range(2)]]
    assert results[0]["version"] == results[1]["version"] and len(toy.stored("runs/*")) == 31
    assert len(toy.cli("log", "--json").json["versions"]) == 1
