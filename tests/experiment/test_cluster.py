"""A real scheduler and real workers, on loopback."""

import os
import subprocess
import sys
import threading
import time

import pytest

distributed = pytest.importorskip("distributed", reason="the extra `cluster` is not installed")

SWEEP = (
    f"[systems.s]\nguesser.shift = {[n / 10 for n in range(12)]}\n[systems.l]\nmean_of = ['s']\nguesser.slope = 'learn'"
)
STOP = "def stop(language):\n    return (HERE / f'stop_{language}.txt').read_text().split()"
HOOK = "@testbed.hookimpl\ndef testbed_tokenizers():\n    return {'example': Example}"


@pytest.fixture
def cluster(toy, tmp_path_factory):
    """Yield the scheduler's address, a client, and two workers that start in a folder without the plugin."""
    with (
        distributed.LocalCluster(
            n_workers=0, host="127.0.0.1", protocol="tcp://", processes=False, dashboard_address="127.0.0.1:0"
        ) as scheduler,
        distributed.Client(scheduler, set_as_default=False) as client,
    ):
        command = [sys.executable, "-m", "distributed.cli.dask_worker", scheduler.scheduler_address, "--no-nanny"]
        command += ["--no-dashboard", "--nthreads", "1", "--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0"]
        folder = tmp_path_factory.mktemp("worker")
        workers = [
            subprocess.Popen([*command, "--name", name], cwd=folder, stderr=subprocess.DEVNULL)
            for name in ("ant", "bee")
        ]
        try:
            client.wait_for_workers(2, timeout=120)
            yield scheduler.scheduler_address, client, workers
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


def check_retrieval_with_a_local_tokenizer(toy, write, address, root):
    kits = root / "testbed/testing/kits"
    write("stop_en.txt", "the")
    write("lib/words.py", "from pathlib import Path\nHERE = Path(__file__).parents[1]\n" + STOP)
    plugin = (kits / "tokenizer.py").read_text().replace("text.lower())", "text.lower()) if word not in stop('en')")
    write("cut.py", f"{plugin}\nfrom lib.words import stop\n{HOOK}")
    sweep = ["--set", "systems.mine.tokenizer={name='example', letters=[3, 4, 5]}"]

    def scores(*options):
        done = toy.cli("run", kits / "tokenizer.toml", "--plugin", "cut.py", "--json", *sweep, *options)
        mine = done.json["systems"]["mine"]
        return [cell["scores"] for cell in mine["cells"]], mine["cached"]

    first = scores("--scheduler", address)
    assert scores() == (first[0], True) and scores("--force") == first
    write("stop_en.txt", "the river bridge floods water")
    assert scores("--scheduler", address) == scores("--force") != first


def test_the_cluster_gives_the_local_result_though_a_worker_dies_and_refuses_other_code(toy, write, root, cluster):
    address, client, (ant, bee) = cluster
    write("toy_pause.py", f"import os, time\ndef pause():\n    time.sleep(0.2 * (os.getpid() != {os.getpid()}))")
    toy.edit("toy_task.py", "import testbed\n", "import testbed\nimport toy_pause\n")
    toy.edit("toy_task.py", 'trace("run", os.getpid())', 'trace("run", os.getpid()); toy_pause.pause()')
    local = toy.run(SWEEP, "--runs", "local")

    def kill_ant_at_work():
        deadline = time.monotonic() + 60
        while f"run {ant.pid}" not in (toy.folder / "trace").read_text() and time.monotonic() < deadline:
            time.sleep(0.01)
        ant.kill()

    (killer := threading.Thread(target=kill_ant_at_work)).start()
    assert toy.run(SWEEP, "--scheduler", address) == local
    killer.join()
    assert all(f"run {worker.pid}" in (toy.folder / "trace").read_text() for worker in (ant, bee))

    faulty = '[systems.f]\nguesser = ["line", { name = "faulty", fault = "raise" }]'
    assert "system 'f': it raised ZeroDivisionError" in toy.attempt(faulty, "--scheduler", address).err

    check_retrieval_with_a_local_tokenizer(toy, write, address, root)

    toy.put("z.txt", {unit: y + 1 for unit, y in toy.y.items()})
    tables = "".join(f'[collections.{name}]\nx = "x.txt"\ny = "{name}.txt"\n' for name in "yz")
    head = 'task = "toy"\nplugins = ["toy_task.py"]\ntuning.by = "collection"\n'
    write("two.toml", f"{head}{tables}[systems.s]\nguesser.shift = [1, 2, 3]")
    here, there = (
        toy.cli("run", "two.toml", "--json", "--force", *more).json for more in ([], ["--scheduler", address])
    )
    assert there == here

    older = "import testbed.identity.libraries as i; v = i.version; "
    client.run(exec, older + "i.version = lambda name: '0.1' if name == 'numpy' else v(name)", {})
    refused = toy.attempt(SWEEP, "--scheduler", address, "--force")
    assert refused.status == 2 and "worker bee is refused: numpy is 0.1 there" in refused.err and toy.calls("run") == 0
