"""What `pool` prints and exports."""

import dataclasses
import itertools
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import testbed
from testbed import formats
from testbed_judging.estimates import LEAST_SAMPLE
from testbed_judging.pool import Pool


def summary(pool: Pool) -> dict[str, Any]:
    """Return the estimates, as `--json` prints them."""
    judged, size = pool.progress()
    return {
        "measure": pool.metric.name,
        "judged": judged,
        "pairs": size,
        "systems": {name: {"score": score, "interval": pool.interval(name)} for name, score in pool.scores().items()},
        "differences": [dataclasses.asdict(difference) for difference in pool.differences()],
        "notes": pool.notes(),
    }


def listing(pool: Pool) -> testbed.Listing:
    """Return the runs from best to worst, each against the next."""
    scores, differences = pool.scores(), {(each.system, each.other): each for each in pool.differences()}
    names, rows = sorted(scores, key=lambda name: -scores[name]), []
    for name, other in itertools.zip_longest(names, names[1:]):
        row = [name, f"{scores[name]:.3f}", "{:.3f} to {:.3f}".format(*pool.interval(name)), "", "", ""]
        if each := differences.get((name, other)):
            needs = f"needs a sample of {LEAST_SAMPLE}" if each.needs is None else f"about {each.needs:,} more sampled"
            span = "{:+.3f} to {:+.3f}".format(*each.interval)
            row[3:] = f"{each.difference:+.3f}", span, "yes" if each.settled else f"no: {needs}"
        rows.append(row)
    settled = sum(each.settled for each in differences.values())
    notes = [*pool.notes(), f"{settled:,} of {len(differences):,} differences are settled for these topics."]
    span = "95% interval" if pool.checked else "Possible"
    columns = ["Run", pool.metric.name, span, "Over the next", span, "Settled"]
    return testbed.Listing(title="", columns=columns, rows=rows, note="\n".join(notes))


def write_qrels(path: Path, *sources: Mapping[str, Mapping[str, int]]) -> None:
    """Write TREC qrels. A later source's grade replaces an earlier one's."""
    grades = {(topic, doc): grade for each in sources for topic in each for doc, grade in each[topic].items()}
    if spaced := next((id for pair in grades for id in pair if len(id.split()) != 1), None):
        raise testbed.Error(f"the id {spaced!r} has a space, which TREC qrels cannot hold")
    with formats.atomic_write(path) as stream:
        stream.write("".join(f"{topic} 0 {doc} {grade}\n" for (topic, doc), grade in sorted(grades.items())).encode())
