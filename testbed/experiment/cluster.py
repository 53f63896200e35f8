"""Spread work over a Dask cluster, whose workers must run the same code as this process.

Every job carries what its worker needs, so a worker may join, die or come back at any time.
"""

import functools
import pickle
import re
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from testbed.core import local, registry, runtime, watch
from testbed.core.errors import Error
from testbed.core.task import Output, Scores, System
from testbed.experiment.config.spec import Experiment
from testbed.experiment.plan import Node, Plan
from testbed.experiment.work import Work
from testbed.identity.code import classes_of, code_of
from testbed.identity.digests import bytes_digest, value_digest
from testbed.identity.sources import Source
from testbed.identity.traces import Trace, trace_of, traced

try:
    import cloudpickle
    import distributed
except ImportError:
    raise Error("--scheduler needs Dask. In the checkout of ir-testbed, run: pip install '.[cluster]'") from None

_WAIT_SECONDS = 10
_lock = threading.RLock()
_Done = tuple[tuple[Output, Trace], tuple[Scores, Trace]]


@dataclass(frozen=True)
class _Kit:
    """What a worker needs before it can take a job: the local plugins, and the files beside them that they use."""

    token: str
    files: dict[str, bytes]
    plugins: dict[str, str]
    """For each local plugin, its module's name here and its file among `files`."""


@contextmanager
def connected(address: str, *experiments: Experiment) -> Iterator[None]:
    """Send `testbed.spread` calls to the cluster for the length of a `with` block."""
    systems = [cell.system for each in experiments for system in each.systems.values() for cell in system.cells]
    uses = classes_of(experiments[0].task, *systems)
    try:
        client = distributed.Client(address, timeout=_WAIT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise Error(f"cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=_WAIT_SECONDS)
        except TimeoutError:
            raise Error(f"the Dask scheduler at {address} has no workers") from None
        _check_workers(client, _pack(uses), trace_of(uses))
        token = runtime.cluster.set(functools.partial(_spread, client, uses))
        try:
            yield
        finally:
            runtime.cluster.reset(token)


def run_cells(work: Work, plan: Plan, nodes: Sequence[Node]) -> list[_Done]:
    """Return the output and the scores of runs that take no inputs, each computed by a worker."""
    sources = list({source: None for node in nodes for source in node.sources})
    cells = [
        (node.name, node.system, plan.uses(node), [source for source in node.sources if source.names]) for node in nodes
    ]
    function = functools.partial(_run_cell, work, plan.uses(None))
    return traced(lambda: runtime.spread(function, cells), watch.Uses(), sources)[0]


def _pack(uses: watch.Uses) -> _Kit:
    """Take what the local plugins have read so far, and whatever lies beside them that their text names."""
    plugins, files, seen = registry.current().files, dict[str, bytes](), code_of(uses).kept.files
    folders = list(dict.fromkeys(path.parent for path in plugins))
    for number, folder in enumerate(folders):
        taken = {path for path in (*plugins, *map(Path, seen)) if path.is_relative_to(folder) and path.is_file()}
        while True:
            text = b" ".join(path.read_bytes() for path in taken if path.suffix == ".py").decode(errors="replace")
            if (named := set(_named(folder, text))) <= taken:
                break
            taken |= named
        files |= {f"{number}/{path.relative_to(folder).as_posix()}": path.read_bytes() for path in taken}
    names = {module.__name__: f"{folders.index(path.parent)}/{path.name}" for path, module in plugins.items()}
    return _Kit(value_digest([names, {name: bytes_digest(data) for name, data in files.items()}]), files, names)


def _named(folder: Path, text: str) -> Iterator[Path]:
    for path in folder.glob("[!.]*"):
        if path.name == "__init__.py" or re.search(rf"\b{re.escape(path.name.removesuffix('.py'))}\b", text):
            yield from [path] if path.is_file() else [] if path.is_symlink() else _named(path, text)


def _check_workers(client: Any, kit: _Kit, expected: Trace) -> None:
    """Refuse the cluster before any work is sent, if a worker differs."""
    names = {address: about["name"] for address, about in client.scheduler_info(n_workers=-1)["workers"].items()}
    answers = client.run(_admit, kit, Trace(expected.code, expected.libraries), on_error="return")
    refusals = [
        f"worker {names.get(address, address)} is refused: {answer}"
        for address, answer in sorted(answers.items())
        if answer is not None and not isinstance(answer, OSError)  # that one has just died, and gets no work
    ]
    if refusals:
        raise Error("\n".join(refusals))


def _spread(client: Any, uses: watch.Uses, function: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
    """Jobs go as bytes, which a worker opens only when it has the local plugins. What it used must hold here too."""
    declared, checked = watch.declared_files(), watch.Uses()
    with watch.unobserved():
        job = client.submit(tuple, (_pack(uses), declared, cloudpickle.dumps(function)), pure=False)
        futures = [client.submit(_perform, job, cloudpickle.dumps(item), pure=False) for item in items]
        try:
            finished = distributed.as_completed(futures, loop=client.loop)
            for future in runtime.progress(finished, "On the cluster", len(futures)):
                if future.status != "finished":
                    future.result()
            answers = [pickle.loads(answer) for answer in client.gather(futures)]
        except distributed.KilledWorker as error:
            raise Error(f"workers keep dying, last {error.last_worker.address}; they may lack memory") from None
        except distributed.client.FutureCancelledError as error:
            raise Error(f"the cluster gave up the work: {error}") from None
    for _, worker, trace in answers:
        if repr(trace) not in checked.traces and (found := trace.difference()):
            raise Error("worker {} is refused: {} is {} there and {} here".format(worker, *found))
        checked.traces[repr(trace)] = trace
    watch.reuse(checked)
    return [value for value, _, _ in answers]


# What follows runs on the workers.


def _perform(job: tuple[_Kit, frozenset[str], bytes], item: bytes) -> bytes:
    with _unpack(job[0]).active():
        function, argument = pickle.loads(job[2]), pickle.loads(item)
        value, uses = watch.observed(lambda: function(argument), job[1])
        uses.objects.add(function)
        trace = msgspec.structs.replace(trace_of(uses), unhashable=[])
        return bytes(cloudpickle.dumps((value, distributed.get_worker().name, trace)))


def _admit(kit: _Kit, expected: Trace) -> str | None:
    with _unpack(kit).active():
        return (found := expected.difference()) and "{0} is {2} there and {1} here".format(*found)


_unpacked: dict[str, tuple[registry.Registry, tempfile.TemporaryDirectory[str]]] = {}
_works: dict[str, Work] = {}


def _unpack(kit: _Kit) -> registry.Registry:
    with _lock:
        if kit.token not in _unpacked:
            folder = tempfile.TemporaryDirectory(prefix="testbed-plugins-")
            for file, content in kit.files.items():
                Path(folder.name, file).parent.mkdir(parents=True, exist_ok=True)
                Path(folder.name, file).write_bytes(content)
            plugins = registry.Registry()
            with plugins.active():
                plugins.add_files(Path(folder.name, file) for file in kit.plugins.values())
            for name, module in zip(kit.plugins, plugins.files.values(), strict=True):
                local.alias(name, module)
                cloudpickle.register_pickle_by_value(module)
            _unpacked.clear()
            _unpacked[kit.token] = plugins, folder
        return _unpacked[kit.token][0]


def _run_cell(work: Work, scoring: watch.Uses, cell: tuple[str, System, watch.Uses, list[Source]]) -> _Done:
    """A worker keeps the latest experiment's data. A task's data need not be safe to share among threads."""
    name, system, known, sources = cell
    sources = [Source(source.value) for source in sources]  # the client sees to it that they do not change
    with _lock:
        if work.token not in _works:
            _works.clear()
        work = _works.setdefault(work.token, work)
        output, trace = traced(lambda: Output.joined(work.run(name, system, {})), known, sources)
        scores = traced(lambda: work.score(name, output), scoring, sources)
    watch.reuse(watch.Uses(traces={"run": trace, "scores": scores[1]}))
    return (output, trace), scores
