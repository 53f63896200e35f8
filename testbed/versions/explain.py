"""Take a score of a stored retrieval system apart, on the data that it was run on."""

import logging

from testbed.core.errors import Error
from testbed.core.task import Sources
from testbed.retrieval import explaining
from testbed.retrieval.engine.explanation import Explanation
from testbed.retrieval.stages.pipeline import Pipeline
from testbed.retrieval.task import Retrieval
from testbed.store.store import Store
from testbed.versions.catalogue import Found
from testbed.versions.export import final_systems, one_system, stored_output
from testbed.versions.locate import Locator
from testbed.versions.replay import Replay

log = logging.getLogger("testbed")


def explain(found: Found, topic: str, doc: str, store: Store, locator: Locator) -> Explanation:
    """Explain with today's code. A system that was tuned or fitted is taken as it finally was."""
    run = one_system(found)
    replay, name = Replay(run, store, locator, exact=True), str(run.system)
    if replay.experiment is None or name in replay.skipped:
        raise Error(replay.skipped[name])
    if not isinstance(task := replay.experiment.task, Retrieval):
        raise Error(f"run {run.id} is of the {task}; explain takes the scores of retrieval apart")
    system = replay.system(task, final_systems(run, store)[name])
    if run.standing.cells or run.standing.learned:
        log.info("this is the system as finally chosen; the stored run has each topic's results from its own fold")
    data = task.load(
        Sources(
            {key: source.value for key, source in replay.experiment.data.items()},
            run.version.encoding,
            run.version.seed,
        )
    )
    inputs = {system.rerank: stored_output(run.of(system.rerank), store, locator)} if system.rerank else {}
    return explaining.explain(Pipeline(system, data, inputs), topic, doc)
