"""A pool and its file, kept in step: all that is drawn or judged is on disk first."""

import os
from collections.abc import Collection, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import msgspec

from testbed import formats
from testbed_judging.pool import Pair, Pool


class Desk:
    """Opening it gives the pool all that the file holds. `check` is the share of the pairs to draw at random."""

    def __init__(self, pool: Pool, path: Path, check: float = 0.5) -> None:
        self.pool, self.path, self.check, self.journal = pool, path, check, formats.Journal(path)
        for line in self.journal.lines:
            if line.judging != "draw":
                self._tell_pool(line.topic, line.doc)
            elif line.pool == pool.fingerprint and line.chance:
                pool.drawn(line.topic, line.doc, line.chance)
        self._saved_draws = len(pool.draws)

    def offer(self, count: int, without: Collection[Pair] = ()) -> list[Pair]:
        """Return pairs to judge: so many sampled ones that they keep their share, and chosen ones for the rest."""
        sampled = self.draw(count, without)
        pairs = sampled + self.pool.next(count - len(sampled), without)
        pairs += [pair for pair in self.pool.waiting() if pair not in without and pair not in pairs]
        return pairs[:count]

    def draw(self, count: int, without: Collection[Pair] = ()) -> list[Pair]:
        """Return the sampled pairs that are due among the next `count`."""
        busy = {pair for pair, said in self.journal.standing.items() if said}.union(without)
        due = int(self.check * (count + len(without) + self._since_the_pool_changed(busy)) + 0.5)
        due -= len(busy & self.pool.draws.keys())
        sampled = self.pool.sample(min(max(due, 0), count), without)
        draws = list(self.pool.draws)[self._saved_draws :]
        self._append([{"judging": "draw", "topic": topic, "doc": doc} for topic, doc in draws])
        self._saved_draws += len(draws)
        return sampled

    def say(self, assessor: str, verdicts: Sequence[tuple[Pair, int | None, str]]) -> None:
        """Record pairs, each with a note and a grade, or None to skip it."""
        self._append(
            [
                {"judging": "skip" if grade is None else "grade", "topic": topic, "doc": doc}
                | {"assessor": assessor, "grade": grade, "note": note}
                for (topic, doc), grade, note in verdicts
            ]
        )

    def said_by(self, assessor: str) -> list[formats.JournalLine]:
        """Return an assessor's standing grades and skips."""
        return [said[assessor] for said in self.journal.standing.values() if assessor in said]

    def undo(self, assessor: str) -> formats.JournalLine | None:
        """Take back an assessor's latest grade or skip in this pool, and return it."""
        lines = (line for line in self.said_by(assessor) if self.pool.has(line.topic, line.doc))
        if last := max(lines, key=lambda line: line.time, default=None):
            self._append([{"judging": "undo", "topic": last.topic, "doc": last.doc, "assessor": assessor}])
        return last

    def _since_the_pool_changed(self, pairs: Collection[Pair]) -> int:
        """Count the pairs whose verdicts were given to this very pool."""
        standing, own = self.journal.standing, self.pool.fingerprint
        return sum(any(line.pool == own for line in standing.get(pair, {}).values()) for pair in pairs)

    def _tell_pool(self, topic: str, doc: str) -> None:
        grade = self.journal.grade(topic, doc)
        if topic in self.pool.topics and (grade is not None or not self.pool.was_given(topic, doc)):
            self.pool.record(topic, doc, grade)
            if grade is None and self.journal.standing[topic, doc]:
                self.pool.skip(topic, doc)

    def _append(self, records: Sequence[dict[str, Any]]) -> None:
        """Times rise from line to line even where a clock does not, since they alone give the order."""
        if not records:
            return
        now = datetime.now(UTC)
        if self.journal.lines:
            now = max(now, datetime.fromisoformat(self.journal.lines[-1].time))
        lines = [
            formats.JournalLine(
                time=(now + timedelta(microseconds=step)).isoformat(timespec="microseconds"),
                chance=self.pool.draws.get((record["topic"], record["doc"])),
                pool=self.pool.fingerprint,
                **record,
            )
            for step, record in enumerate(records, 1)
        ]
        with self.path.open("a+b") as file:
            file.seek(max(file.tell() - 1, 0))
            file.write(b"\n" * (file.read() not in (b"", b"\n")) + msgspec.json.Encoder().encode_lines(lines))
            file.flush()
            os.fsync(file.fileno())
        for line in lines:
            self.journal.take(line)
            if line.judging != "draw":
                self._tell_pool(line.topic, line.doc)
