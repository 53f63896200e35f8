"""Spread work over a Dask cluster, whose workers must run the same code as this process.

Every job carries what its worker needs, so a worker may join, die or come back at any time.
"""

from __future__ import annotations

import functools
import pickle
import secrets
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from testbed.core import registry, runtime
from testbed.core.errors import Error
from testbed.core.local import LOCAL_PREFIX
from testbed.core.method import Parameters
from testbed.core.task import Output, Scores, System
from testbed.experiment.config.spec import Experiment
from testbed.experiment.plan import COMPUTING, Node
from testbed.experiment.work import Work
from testbed.identity.code import code_of, core_code
from testbed.identity.content import files_under

try:
    import cloudpickle
    import distributed
except ImportError:
    raise Error("--scheduler needs Dask. In the checkout of ir-testbed, run: pip install '.[cluster]'") from None

_WAIT_SECONDS = 10
_lock = threading.RLock()


@dataclass(frozen=True)
class _Kit:
    """What a worker needs before it can take a job: the local plugins, and the code that it must have."""

    token: str
    files: dict[str, bytes]
    plugins: dict[str, str]
    """For each local plugin, its module's name here and its file among `files`."""
    methods: bytes
    expected: dict[str, str]


@contextmanager
def connected(address: str, experiment: Experiment) -> Iterator[None]:
    """Send `testbed.spread` calls to the cluster for the length of a `with` block."""
    kit = _pack(experiment)
    try:
        client = distributed.Client(address, timeout=_WAIT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise Error(f"cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=_WAIT_SECONDS)
        except TimeoutError:
            raise Error(f"the Dask scheduler at {address} has no workers") from None
        _check_workers(client, kit)
        token = runtime.cluster.set(functools.partial(_spread, client, client.submit(_same, kit, key=kit.token)))
        try:
            yield
        finally:
            runtime.cluster.reset(token)


def run_cells(work: Work, nodes: Sequence[Node]) -> list[tuple[Output, Scores]]:
    """Return the output and the scores of runs that take no inputs, each computed by a worker."""
    return runtime.spread(functools.partial(_run_cell, work), [(node.name, node.system) for node in nodes])


def _pack(experiment: Experiment) -> _Kit:
    holders = [experiment.task, *(cell.system for contender in experiment.systems.values() for cell in contender.cells)]
    one_of_each = list({type(part): part for holder in holders for part in (holder, *holder.methods())}.values())
    used, files, plugins = code_of(one_of_each).files.values(), {}, dict[str, str]()
    local = {path: module for path, module in registry.current().files.items() if path in used}
    for number, folder in enumerate(dict.fromkeys(path.parent for path in local)):
        for path in (path for path in used if path.is_relative_to(folder)):
            for file in files_under(path).values() if path.is_dir() else [path]:
                files[f"{number}/{file.relative_to(folder).as_posix()}"] = file.read_bytes()
        plugins |= {module.__name__: f"{number}/{path.name}" for path, module in local.items() if path.parent == folder}
    return _Kit(f"testbed-{secrets.token_hex(8)}", files, plugins, cloudpickle.dumps(one_of_each), _code(one_of_each))


def _code(methods: Sequence[Parameters]) -> dict[str, str]:
    code = core_code(*COMPUTING) | code_of(methods)
    return {"Python": "{}.{}".format(*sys.version_info), **code.sources, **code.libraries}


def _check_workers(client: Any, kit: _Kit) -> None:
    """Refuse the cluster before any work is sent, if a worker differs."""
    names = {address: about["name"] for address, about in client.scheduler_info(n_workers=-1)["workers"].items()}
    refusals = [
        str(answer) if isinstance(answer, Error) else f"worker {names.get(address, address)} is refused: {answer!r}"
        for address, answer in sorted(client.run(_admit, kit, on_error="return").items())
        if answer is not None and not isinstance(answer, OSError)  # that one has just died, and gets no work
    ]
    if refusals:
        raise Error("\n".join(refusals))


def _spread(client: Any, kit: Any, function: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
    """Jobs go as bytes, which a worker opens only when it has the local plugins."""
    job = client.submit(_same, cloudpickle.dumps(function), pure=False)
    futures = [client.submit(_perform, kit, job, cloudpickle.dumps(item), pure=False) for item in items]
    try:
        for future in runtime.progress(
            distributed.as_completed(futures, loop=client.loop), "On the cluster", len(futures)
        ):
            if future.status != "finished":
                future.result()
        return [pickle.loads(result) for result in client.gather(futures)]
    except distributed.KilledWorker as error:
        raise Error(f"workers keep dying, last {error.last_worker.address}; they may lack memory") from None
    except distributed.client.FutureCancelledError as error:
        raise Error(f"the cluster gave up the work: {error}") from None


def _same(value: Any) -> Any:
    return value


# What follows runs on the workers.


def _perform(kit: _Kit, function: bytes, item: bytes) -> bytes:
    with _lock:
        plugins, _ = _unpack(kit)
    with plugins.active():
        return bytes(cloudpickle.dumps(pickle.loads(function)(pickle.loads(item))))


def _admit(kit: _Kit, dask_worker: Any) -> None:
    with _lock:
        _unpack(kit, dask_worker)


_unpacked: dict[str, tuple[registry.Registry, tempfile.TemporaryDirectory[str]]] = {}
_works: dict[str, Work] = {}


def _unpack(kit: _Kit, worker: Any = None) -> tuple[registry.Registry, tempfile.TemporaryDirectory[str]]:
    """Load the local plugins, and check this worker's code against the client's."""
    if kit.token in _unpacked:
        return _unpacked[kit.token]
    _forget_plugins()
    folder, name = tempfile.TemporaryDirectory(prefix="testbed-plugins-"), (worker or distributed.get_worker()).name
    for file, content in kit.files.items():
        Path(folder.name, file).parent.mkdir(parents=True, exist_ok=True)
        Path(folder.name, file).write_bytes(content)
    try:
        with registry.Registry(Path(folder.name, file) for file in kit.plugins.values()).active() as plugins:
            for module_name, module in zip(kit.plugins, plugins.files.values(), strict=True):
                sys.modules[module_name] = module
                cloudpickle.register_pickle_by_value(module)
            found = _code(pickle.loads(kit.methods))
    except (Error, ImportError, AttributeError) as error:
        raise Error(f"worker {name} is refused: {error}") from None
    if differences := [
        f"{key} is {found.get(key, 'missing')} there and {here} here"
        for key, here in kit.expected.items()
        if found.get(key) != here
    ]:
        raise Error(f"worker {name} is refused: {'; '.join(differences)}")
    _unpacked[kit.token] = plugins, folder
    return plugins, folder


def _forget_plugins() -> None:
    """Drop the helper modules of earlier experiments, which may have been edited since."""
    sys.path[:] = [entry for entry in sys.path if "testbed-plugins-" not in entry]
    for name, module in list(sys.modules.items()):
        if "testbed-plugins-" in (vars(module).get("__file__") or "") and not name.startswith(LOCAL_PREFIX):
            del sys.modules[name]


def _run_cell(work: Work, cell: tuple[str, System]) -> tuple[Output, Scores]:
    """A worker keeps the latest experiment's data. A task's data need not be safe to share among threads."""
    with _lock:
        if work.token not in _works:
            _works.clear()
        work = _works.setdefault(work.token, work)
        output = work.run(*cell, {})
        return output, work.score(cell[0], output)
