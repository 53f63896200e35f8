"""Artifacts: folders of derived files, kept in the cache.

    artifacts/KEY.lock          held while an artifact is looked for, built or removed
    artifacts/KEY/BUILD/        the files of one build
        .manifest               its trace and each file's checksum, written last
        .leases/TOKEN           locked by each process that has it open

The key is made from the building function and its arguments. A build is served only if its trace holds and its files
are whole; otherwise another is made beside it. No build is removed while anyone holds a lease on it.
"""

import contextlib
import functools
import os
import secrets
import shutil
import sys
import time
import weakref
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any, Concatenate, ParamSpec

import msgspec
import xxhash
from filelock import FileLock, Timeout

from testbed.core import local, watch
from testbed.core.errors import PluginError
from testbed.core.method import Parameters
from testbed.core.runtime import in_threads
from testbed.identity import cache
from testbed.identity.code import classes_of, enclosed, identify, identity_of
from testbed.identity.digests import bytes_digest, value_digest
from testbed.identity.sources import Source
from testbed.identity.traces import Trace, traced

P = ParamSpec("P")


class _Manifest(msgspec.Struct):
    trace: Trace
    checksums: dict[str, str]


class Artifact:
    """A built artifact. Its `folder` is read-only, and stays while this object lives. `digest` is that of its files."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.digest, self.trace = folder, "", Trace()
        (folder / ".leases").mkdir(parents=True, exist_ok=True)
        (lease := FileLock(folder / ".leases" / secrets.token_hex(8), thread_local=False)).acquire()
        self._release = weakref.finalize(self, _release, lease, folder, os.getpid())

    def arrays(self) -> dict[str, Any]:
        """Return its `.npy` files by name, mapped into memory."""
        from testbed.data.storage import load

        return load(self.folder)

    def __getstate__(self) -> dict[str, Any]:
        return {"folder": self.folder, "digest": self.digest, "trace": self.trace}  # the sender keeps the lease


@dataclass(frozen=True)
class Described:
    """An argument of an artifact that counts by a description, which must cover all that is read from `value`."""

    value: Any
    description: Any


def artifact(build: Callable[Concatenate[Path, P], object]) -> Callable[P, Artifact]:
    """Turn `build(folder, ...)`, which writes files, into a function of the other arguments that returns an `Artifact`.

    The arguments may be JSON values, bytes, methods, paths, a corpus, an index and artifacts. It is built again when
    they, its code, or the files, variables and libraries that it used have changed, and when it is damaged.
    """

    @functools.wraps(build)
    def get(*arguments: P.args, **keywords: P.kwargs) -> Artifact:
        watch.start()
        sources, known = list[Source](), watch.Uses(objects={build})
        with watch.unobserved():
            home = build.__module__ * (not build.__module__.startswith(local.PREFIX))
            # A function inside another may take values from it, by name or as defaults. They count as arguments.
            defaults = [build.__defaults__, build.__kwdefaults__] if "<locals>" in build.__qualname__ else []
            given = _described([arguments, keywords, *enclosed(build), *defaults], sources, known)
            key = value_digest([home, identify(build), given])
            found = _get(key, lambda folder: build(folder, *arguments, **keywords), known, sources)
        watch.reuse(watch.Uses(remarks=set(found.trace.remarks)))  # for this run, and not for all of the plugin's
        used, caller = watch.Uses(traces={key: msgspec.structs.replace(found.trace, remarks=[])}), sys._getframe(1)
        watch.note(used, caller) if watch.role(caller.f_globals) == "plugin" else watch.reuse(used)
        return found

    return get


def free_cache() -> int:
    """Remove all of the cache that is not in use, and return its size."""
    folder, size = cache.cache_folder(), 0
    for slot in folder.glob("artifacts/*/"):
        with contextlib.suppress(Timeout), FileLock(slot.with_suffix(".lock"), timeout=0):
            size += sum(map(_remove_unless_leased, list(slot.glob("*"))))
    kept = "artifacts", cache.PLACES, cache.TAG
    return size + sum(_remove(path) for path in folder.glob("*") if path.name not in kept)


@contextlib.contextmanager
def empty_cache() -> Iterator[Path]:
    """Within a `with` block, let all threads use a new cache folder, on the same disk and safe from `gc`."""
    slot = cache.cache_folder() / "artifacts" / "empty"
    with FileLock(slot.with_suffix(".lock")):
        held = Artifact(slot / secrets.token_hex(8))
    cache.stand_ins.append(held.folder)
    try:
        yield held.folder
    finally:
        cache.stand_ins.pop()
        held._release()


def _described(value: Any, sources: list[Source], known: watch.Uses) -> Any:
    def added(given: Path | Source) -> Source:
        sources.append(given if isinstance(given, Source) else Source(given))
        return sources[-1]

    if isinstance(stored := getattr(value, "artifact", value), Artifact):
        return [stored.digest, getattr(value, "searched", None)]
    if isinstance(value, Path | Source):
        return added(value).digest
    if isinstance(value, Described):
        return _described(value.description, sources, known)
    if isinstance(value, Parameters):
        known.update(classes_of(value))
        return identity_of(value, added)
    if isinstance(value, dict):
        return {name: _described(item, sources, known) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_described(item, sources, known) for item in value]
    if isinstance(value, bytes):
        return {"bytes": bytes_digest(value)}
    if isinstance(value, ModuleType):
        known.modules.add(value.__name__)
        return {"module": value.__name__}
    if isinstance(value, type | FunctionType) and "<locals>" not in value.__qualname__:
        known.objects.add(value)
        return {"code": [value.__module__, identify(value)]}
    if value is None or isinstance(value, str | int | float):
        return value
    raise PluginError(
        f"an artifact cannot tell one {type(value).__name__} from another. Its function may take, or use from the "
        "function around it, only JSON values, bytes, methods, paths, a corpus, an index and other artifacts."
    )


def _get(key: str, build: Callable[[Path], object], known: watch.Uses, sources: list[Source]) -> Artifact:
    slot, rebuilt = cache.cache_folder() / "artifacts" / key, cache.rebuilt.get()
    slot.parent.mkdir(exist_ok=True)
    with FileLock(slot.with_suffix(".lock")):
        for folder in sorted(slot.glob("*"), reverse=True):
            manifest = _manifest(folder) if rebuilt is None or key in rebuilt else None
            if manifest and not manifest.trace.holds():
                continue
            if manifest and manifest.checksums == _checksums(folder):
                return _opened(Artifact(folder), manifest)
            _remove_unless_leased(folder)
        draft = Artifact(slot / f"{time.time_ns():x}")
        try:
            manifest = _Manifest(traced(lambda: build(draft.folder), known, sources)[1], _checksums(draft.folder))
            if all(source.content for source in sources) and not manifest.trace.unhashable:
                data = msgspec.json.encode(manifest)
                (draft.folder / ".manifest").write_bytes(xxhash.xxh3_128_digest(data) + data)
        except BaseException:
            draft._release()
            raise
    if rebuilt is not None:
        rebuilt.add(key)
    return _opened(draft, manifest)


def _opened(found: Artifact, manifest: _Manifest) -> Artifact:
    found.digest, found.trace = value_digest(manifest.checksums), manifest.trace
    return found


def _manifest(folder: Path) -> _Manifest | None:
    with contextlib.suppress(OSError, msgspec.MsgspecError):
        data = (folder / ".manifest").read_bytes()
        if data[:16] == xxhash.xxh3_128_digest(data[16:]):
            return msgspec.json.decode(data[16:], type=_Manifest)
    return None


def _checksums(folder: Path) -> dict[str, str]:
    def checksum(name: str) -> str:
        hashed, buffer = xxhash.xxh3_128(), memoryview(bytearray(1 << 18))
        with contextlib.suppress(OSError), (folder / name).open("rb", buffering=0) as stream:
            while size := stream.readinto(buffer):
                hashed.update(buffer[:size])
        return hashed.hexdigest()

    names = [path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()]
    names = sorted(name for name in names if not name.startswith((".manifest", ".leases")))
    return dict(zip(names, in_threads(checksum, names), strict=True))


def _release(lease: FileLock, folder: Path, process: int) -> None:
    if os.getpid() == process:  # and not a fork of it
        lease.release()
        with contextlib.suppress(OSError):
            os.unlink(lease.lock_file)  # noqa: PTH108
        if not (folder / ".manifest").exists():
            shutil.rmtree(folder, ignore_errors=True)


def _remove_unless_leased(folder: Path) -> int:
    for lease in folder.glob(".leases/*"):
        try:
            with FileLock(lease, timeout=0):
                continue
        except Timeout:
            return 0
    return _remove(folder)


def _remove(path: Path) -> int:
    size = 0
    for file in [path, *path.rglob("*")]:
        with contextlib.suppress(OSError):
            status = file.lstat()
            file.unlink()
            size += status.st_size
    shutil.rmtree(path, ignore_errors=True)
    return size
