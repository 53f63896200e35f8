"""The hooks that a plugin can implement.

A hook that offers methods returns a mapping from name to class. In place of a class it may give the text
`"package.module:Class"`, which is imported only when that name is used. Each hook is called at most once for a
registry, when a name of its kind is first needed.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pluggy

if TYPE_CHECKING:
    from testbed.core.task import Sensor, Task
    from testbed.retrieval.evaluation.contract import RankingMeasure
    from testbed.retrieval.importer import Importer
    from testbed.retrieval.methods import Fusion, Prior, Smoother
    from testbed.retrieval.ranking import QueryModel, Ranker
    from testbed.retrieval.tokenizer import Tokenizer

hookspec = pluggy.HookspecMarker("testbed")
"""Marks the specification of a hook, which a plugin adds for a new kind of method."""
hookimpl = pluggy.HookimplMarker("testbed")
"""Marks a plugin's function as a hook, such as `testbed_rankers`."""


@hookspec
def testbed_tokenizers() -> Mapping[str, type[Tokenizer] | str]:
    """Offer tokenizers, which turn text into terms."""


@hookspec
def testbed_smoothers() -> Mapping[str, type[Smoother] | str]:
    """Offer smoothers, which estimate the probability of a term in a document."""


@hookspec
def testbed_query_models() -> Mapping[str, type[QueryModel] | str]:
    """Offer query models, which turn topics into weighted terms."""


@hookspec
def testbed_rankers() -> Mapping[str, type[Ranker] | str]:
    """Offer rankers, which score documents for queries."""


@hookspec
def testbed_priors() -> Mapping[str, type[Prior] | str]:
    """Offer priors, which add evidence about a document to its score."""


@hookspec
def testbed_fusions() -> Mapping[str, type[Fusion] | str]:
    """Offer fusions, which merge several runs into one."""


@hookspec
def testbed_measures() -> Mapping[str, type[RankingMeasure] | Any]:
    """Offer measures of rankings: subclasses of `RankingMeasure`, or objects of ir-measures.

    The name is what comes before any parameters and cutoff: `"Mine"` also gives `Mine(p=0.5)@10`.
    """


@hookspec
def testbed_sensors() -> Mapping[str, type[Sensor] | str]:
    """Offer sensors, which estimate a quantity from posts."""


@hookspec
def testbed_tasks() -> Mapping[str, type[Task[Any, Any]] | str]:
    """Offer tasks, which an experiment names under `task`."""


@hookspec
def testbed_datasets() -> Mapping[str, Callable[[str], Mapping[str, Path]] | str]:
    """Offer sources of data, by prefix.

    For `dataset = "PREFIX:NAME"` under `[data]`, the prefix's function is called with `NAME` before anything runs.
    It returns a local file for each `[data]` key that it has.
    """


@hookspec
def testbed_importers() -> Mapping[str, type[Importer] | str]:
    """Offer importers, which read another engine's index when a folder is given as the documents."""


@hookspec
def testbed_commands() -> Mapping[str, Callable[..., None]]:
    """Offer commands: functions as Typer takes them. A name with a space, such as `"sense watch"`, is in a group.

    This fires on every start of the command line, so import heavy libraries inside the functions.
    """


@hookspec
def testbed_names() -> Mapping[str, str]:
    """Offer classes as public names: with `{"Pool": "package.module:Pool"}`, `testbed.Pool` is that class."""


@hookspec
def testbed_kits() -> Mapping[str, str]:
    """Offer starting points for `plugins new --kind`, each as `"package.module:Example"`.

    The module holds one small method called `Example`. Beside it, a TOML file of the same name is a small experiment
    that names it as `"example"`. `plugins check` runs that experiment with other methods of the kind in its place.
    """


@hookspec
def testbed_addhooks(manager: pluggy.PluginManager) -> None:
    """Add hook specs with `manager.add_hookspecs`. This fires as soon as the plugin is registered.

    A spec called `testbed_KINDs` makes a new kind of method, whose base class sets `kind = "KIND"`.
    """


class _BuiltIn:
    @hookimpl
    def testbed_tasks(self) -> dict[str, str]:
        return {"retrieval": "testbed.retrieval.task:Retrieval"}

    @hookimpl
    def testbed_measures(self) -> dict[str, str]:
        names = "AP Bpref GMAP IPrec Judged NumQ NumRel NumRet P R Rprec RR SetAP SetF SetP SetR Success".split()
        classes = {name: name for name in names} | {"infAP": "InfAP", "nDCG": "NDCG"}
        return {name: f"testbed.retrieval.evaluation.standard:{cls}" for name, cls in classes.items()}

    @hookimpl
    def testbed_kits(self) -> dict[str, str]:
        kinds = ("tokenizer", "smoother", "query_model", "ranker", "reranker", "prior", "fusion", "task")
        return {kind.replace("_", "-"): f"testbed.testing.kits.{kind}:Example" for kind in kinds}


BUILT_IN = _BuiltIn()
"""The core's one task, its measures and its kits, offered as a plugin would offer them."""
