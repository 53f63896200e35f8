"""A stored result, with all that a report shows."""

import os
from pathlib import Path

from testbed.analysis.result import Past, Result, SystemResult
from testbed.experiment.results import complete, file_names, result_of, with_files
from testbed.store.records import Version
from testbed.versions.catalogue import Catalogue, Found
from testbed.versions.changes import parameters, version_changes

_CAUSES_SHOWN = 4


def load_result(runs: str | os.PathLike[str], id: str) -> Result:
    """Return the result that an ID means. That of a run has the run and its version's baselines."""
    catalogue = Catalogue(Path(runs))
    found = catalogue.find(id)
    result = complete(stored_result(found, catalogue), found.version, catalogue.store)
    history = catalogue.history(found.version.experiment)
    versions = [version for version in history if not version.partial or version.id == result.version]
    result.history = [_past(version, before) for version, before in zip(versions, [None, *versions], strict=False)]
    return result


def stored_result(found: Found, catalogue: Catalogue) -> Result:
    """Return a version's result as its record has it, narrowed to one run if that is what was found."""
    result = result_of(found.version)
    if found.cell:
        cell = SystemResult(run=found.run, params=parameters(found, catalogue.store), scores=found.scores)
        result.systems, result.baselines, result.contrasts = {f"{found.system} (one cell)": cell}, [], []
    elif found.system:
        _narrow(result, {found.system, *result.baselines})
    for system in (system for part in (result, *result.collections.values()) for system in part.systems.values()):
        system.params = with_files(system.params, file_names(found.version))
    return result


def _narrow(result: Result, kept: set[str]) -> None:
    result.systems = {name: system for name, system in result.systems.items() if name in kept}
    result.contrasts = [c for c in result.contrasts if {c.system, c.baseline} <= kept]
    result.random_effects = [r for r in result.random_effects if {r.system, r.baseline} <= kept]
    result.borrowed = [price for price in result.borrowed if price.system in kept]
    for part in result.collections.values():
        _narrow(part, kept)


def _past(version: Version, before: Version | None) -> Past:
    causes = [str(change) for change in version_changes(before, version)] if before else []
    more = [f"{len(causes) - _CAUSES_SHOWN} more"] if len(causes) > _CAUSES_SHOWN else []
    return Past(
        version=version.id,
        created=version.created,
        scores={name: system.scores for name, system in version.outline.systems.items()},
        change="; ".join(causes[:_CAUSES_SHOWN] + more),
    )
