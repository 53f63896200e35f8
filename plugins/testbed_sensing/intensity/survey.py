"""From a table of raw posts to counts in detector bins."""

from __future__ import annotations

import logging
import unicodedata
from dataclasses import dataclass, replace
from typing import Any, Literal, cast, get_args

import numpy as np
import xxhash
from pydantic import Field

import testbed
from testbed import Error, InputError
from testbed.formats import Posts, Table, read_posts, to_arrow, to_numpy
from testbed_sensing.intensity import authors, differences, hits, searches
from testbed_sensing.intensity.bins import MEANINGS, PARTS, Bins, Per, Placed, count
from testbed_sensing.intensity.clocks import Clocks
from testbed_sensing.intensity.geocoder import by_coordinates
from testbed_sensing.intensity.periods import DAY, By, Periods
from testbed_sensing.intensity.places import Places
from testbed_sensing.intensity.regions import NOWHERE, OUTSIDE, Regions, read_regions

log = logging.getLogger("testbed")
_NEARLY_ALL = 0.8
_FEW_HITS = 0.15  # below this, the other posts of even a search are mostly about other things, and show the activity
_MANY_AUTHORS = 50  # fewer cannot be dealt evenly over the parts, so their posts are
_MOSTLY_ELSEWHERE = 0.5
_LABEL_COLUMNS = ("hit", "label")
Facts = dict[str, int | float]


@dataclass(frozen=True)
class Seen:
    """The counts, figures on how they came about, and the same in words.

    `hits` are the located hits, `periods` has the period of each, and `places` the profiles.
    """

    bins: Bins
    facts: Facts
    notes: list[str]
    hits: Placed
    periods: np.ndarray
    places: Places


class Survey(testbed.Parameters):
    """How to read raw posts."""

    keywords: str | None = Field(
        default=None, description="Whole words or phrases that mark a hit, between commas. A last * is any ending."
    )
    hit: str | None = Field(
        default=None, description="COLUMN or COLUMN=VALUE: what marks a hit in the labels or, with none, in the posts."
    )
    per: Literal["post", "people", "none"] | None = Field(
        default=None, description="What to divide hits by. By default posts, unless they come from a search."
    )
    per_author: int = Field(
        default=2, ge=0, description="The most posts that an author weighs in an hour or a bin. 0 is no limit."
    )
    timezone: str | None = Field(default=None, description="The zone of times that have no offset.")
    columns: dict[str, str] = Field(default={}, description="The posts' own names for the standard columns.")
    region_name: str | None = Field(default=None, description="The GeoJSON property that names a region.")

    def read(
        self,
        posts: Any,
        *,
        labels: Any = None,
        population: Any = None,
        regions: Any = None,
        known_places: Any = None,
        by: str = "hour",
        encoding: str = "utf-8",
        seed: int = 0,
    ) -> Seen:
        """Find the hits, place every post and count them. Each source is anything that `read_posts` takes."""
        if population is not None and self.per not in (None, "post"):
            raise Error(f"a population sample is of no use with per = {self.per}. Leave one of them out.")
        if by not in get_args(By):
            raise Error(f"by must be hour, day or week, not {by!r}")
        shapes = read_regions(regions, self.region_name, encoding)
        reader = _Reader(self, shapes, Places(shapes, known_places, encoding), cast(By, by), encoding, seed)
        seen = reader.read(posts, labels, population)
        for note in seen.notes:
            log.info("%s", note)
        return seen


class _Reader:
    """One reading, which gathers facts and notes as it goes."""

    def __init__(self, survey: Survey, regions: Regions, places: Places, by: By, encoding: str, seed: int) -> None:
        self.survey, self.regions, self.places, self.by, self.encoding = survey, regions, places, by, encoding
        self.seed, self.random = seed, np.random.default_rng(seed)
        self.per_author = survey.per_author
        self.authors: dict[str, int] = {}
        self.facts: Facts = {}
        self.notes: list[str] = []

    def read(self, posts: Any, labels: Any, population: Any) -> Seen:
        needs_text = self.survey.keywords is not None or labels is not None or "text" in self.survey.columns
        need = ["time", *["text"] * needs_text, *["hit"] * ("hit" in self.survey.columns and labels is None)]
        table, placed = self._posts(posts, need)
        if self.per_author and np.all(placed.authors == 0):
            self.per_author = 0
            self.notes.append("the posts all have one author, so they are a feed, and count in full")
        matched, hit = self._find_hits(table, labels)
        kept = self._keep(placed, "posts")
        if not np.any(hit & kept):
            raise Error(f"none of the {kept.sum():,} posts on the map is a hit. Check the keywords or the labels.")
        self.facts["hits"] = int(np.sum(hit & kept))

        placed, hit = placed[kept], hit[kept]
        periods = Periods.spanning(self.by, self._local(placed), len(self.regions))
        weighed = self._weighed(placed, periods)
        per = "sample" if population is not None else self._per(table.where(kept), matched[kept], hit, weighed.weights)
        others: Placed | None
        if per == "post":
            found, others = weighed[hit], weighed[~hit]
        else:
            found = self._weighed(placed[hit], periods)
            others = self._sample(population, periods) if per == "sample" else None
        bins = count(self.regions, found, others, per, periods)
        self._describe(bins, found, others)
        located = found[found.regions >= 0]
        return Seen(bins, self.facts, self.notes, located, periods.of(self._local(located)), self.places)

    def _local(self, placed: Placed) -> np.ndarray:
        return Clocks(self.regions.zones, placed.times).local(placed.regions, self.by)

    def _weighed(self, placed: Placed, periods: Periods) -> Placed:
        """Hold each author to `per_author` posts."""
        if not self.per_author or np.all(placed.authors < 0):
            return placed
        cells = placed.regions * len(periods) + periods.of(self._local(placed))
        return replace(placed, weights=authors.weights(placed.authors, placed.times, cells, self.per_author))

    def _sample(self, source: Any, periods: Periods) -> Placed:
        """Return the population sample's posts that lie on the map and in its periods."""
        _, sample = self._posts(source, ["time"])
        sample = sample[self._keep(sample, "sample posts")]
        period = periods.of(self._local(sample))
        if not (within := (period >= 0) & (period < len(periods))).any():
            raise Error(
                f"the population sample has no post in the {self.by}s from {periods.labels[0]} to {periods.labels[-1]}"
            )
        return self._weighed(sample[within], periods)

    def _posts(self, source: Any, need: list[str]) -> tuple[Posts, Placed]:
        survey = self.survey
        rename = {name: own for name, own in survey.columns.items() if name in need or name not in ("text", "hit")}
        table = read_posts(source, need=need, rename=rename, timezone=survey.timezone, encoding=self.encoding)
        table = table.without_repeats()
        dates = None if self.by == "hour" else _bare_dates(table)
        placed = self._place(table, self._times(table) if dates is None else dates)
        if dates is not None:  # they are local already, so each stands for noon on its region's clock
            dated = np.isfinite(dates)
            dates[dated] += DAY / 2 - (self._local(placed[dated]) - dates[dated])
        return table, placed

    def _times(self, table: Posts) -> np.ndarray:
        """Return the times. A guessed zone would shift every curve, so a time with no offset needs `timezone`."""
        times = table.times()
        if self.survey.timezone is None:
            for row in np.flatnonzero(np.abs(times - table.times(timezone="+01:00")) > 0)[:1]:
                cause = f"the time {table.text('time')[row].as_py()!r:.50} has no offset from UTC"
                raise table.error(row, f"{cause}. Give its zone, as in --timezone UTC, or the key timezone.")
        steps = np.diff(np.unique(times[np.isfinite(times)]))
        if self.by == "hour" and len(steps) and np.all(np.isin(steps % DAY, (0, 3600, 82_800))) and steps.min() > 3600:
            cause = "the times are whole days, and a map by hour needs the time of day. Use --by day or --by week."
            raise InputError(cause, table.paths[0])
        return times

    def _place(self, table: Posts, times: np.ndarray) -> Placed:
        if ("lat" in table) != ("lon" in table) or not ("lat" in table or "profile_location" in table):
            raise InputError(
                "posts need the columns lat and lon, or profile_location. Name yours as in --column lat=NAME. "
                f"The columns are: {', '.join(table.columns):.300}",
                table.paths[0],
            )
        coordinates = profile = np.full(len(table), NOWHERE)
        if "lat" in table:
            coordinates = by_coordinates(self.regions, _degrees(table, "lat", 90), _degrees(table, "lon", 180))
        if "profile_location" in table:
            profile = self.places(*_distinct(table, "profile_location"))
        placed = Placed.anonymous(times, coordinates, profile, self.random.integers(PARTS, size=len(table)))
        return self._signed(placed, *_distinct(table, "author")) if "author" in table else placed

    def _signed(self, placed: Placed, names: list[str], which: np.ndarray) -> Placed:
        """Add the authors. A part follows from the name alone, so that other rows cannot change it."""
        names = [unicodedata.normalize("NFKC", name).casefold().strip().lstrip("@") for name in names]
        numbers = np.array([self.authors.setdefault(name, len(self.authors)) if name else -1 for name in names])[which]
        if len(names) < _MANY_AUTHORS:
            return replace(placed, authors=numbers)
        parts = np.array([xxhash.xxh3_64_intdigest(name.encode(), self.seed) % PARTS for name in names])[which]
        return replace(placed, authors=numbers, parts=np.where(numbers < 0, placed.parts, parts))

    def _keep(self, placed: Placed, what: str) -> np.ndarray:
        """Return which posts go on the map, and say what became of the others."""
        timed, region = np.isfinite(placed.times), placed.regions
        outside, placeless, located = (timed & rows for rows in (region == OUTSIDE, region == NOWHERE, region >= 0))
        if not located.any():
            raise Error(
                f"none of the {len(placed):,} {what} has a time and a place on the map; {outside.sum():,} are from "
                "outside it. Check that lat and lon are not swapped, or give other regions."
            )
        exact = located & (placed.by_coordinates >= 0)
        groups = {
            "placed by coordinates": exact,
            "placed by profile": located & ~exact,
            "with no place": placeless,
            "outside the regions": outside,
            "with no time": ~timed,
        }
        self.facts |= {what: len(placed)} | {f"{what} {name}": int(rows.sum()) for name, rows in groups.items()}
        told = [f"{rows.sum():,} {name}" for name, rows in groups.items()]
        left_out = told[3:] if np.any(~timed) else told[3:4]
        self.notes.append(f"{len(placed):,} {what}: {', '.join(told[:3])}; left out: {', '.join(left_out)}")
        weights = authors.weights(placed.authors, np.nan_to_num(placed.times), np.arange(len(placed)), self.per_author)
        if weights[outside].sum() > _MOSTLY_ELSEWHERE * weights[outside | located].sum():
            self.notes.append(f"most {what} are from outside the regions, so those with no place are left out too")
            return located
        return located | placeless

    def _find_hits(self, table: Posts, labels: Any) -> tuple[np.ndarray, np.ndarray]:
        """Return which posts match the keywords, and which are hits."""
        keywords = None if self.survey.keywords is None else hits.Keywords(self.survey.keywords)
        if keywords is None and labels is None:
            marked = self.survey.hit is not None or "hit" in table
            if not marked:
                self.notes.append("with no keywords, labels or hit column, every post counts as a hit")
            hit = _marks(table, self.survey.hit or "hit") if marked else np.ones(len(table), bool)
            return hit, hit
        texts, which = _distinct(table, "text")
        matched = keywords(texts) if keywords else np.ones(len(texts), bool)
        hit = matched.copy()
        if labels is not None:
            hit[matched] = self._train(labels, keywords)([texts[row] for row in np.flatnonzero(matched)])
        elif self.survey.hit is not None:
            return matched[which], matched[which] & _marks(table, self.survey.hit)
        return (matched if keywords else hit)[which], hit[which]

    def _train(self, source: Any, keywords: hits.Keywords | None) -> hits.Classifier:
        table = read_posts(source, need=(), encoding=self.encoding)
        mark = self.survey.hit or next(
            (name for name in _LABEL_COLUMNS if name in table), self.survey.columns.get("hit", "hit")
        )
        distinct, which = _distinct(table, "text" if "text" in table else self.survey.columns.get("text", "text"))
        hit = _marks(table, mark)
        labelled = np.ones(len(table), bool) if "=" in mark else ~_equals(table, mark, "")
        texts, hit = [distinct[row] for row in which[labelled]], hit[labelled]
        if not hits.enough_labels(texts, hit):
            raise Error(f"the labels need two different hits and two other posts; {hit.sum()} of {len(hit)} are hits")
        classifier = hits.Classifier(texts, hit, keywords(texts) if keywords else np.ones(len(texts), bool))
        self.facts |= {"labelled posts": len(texts), "accuracy": classifier.accuracy, "F1": classifier.f1}
        self.notes.append(
            f"{'keywords and ' if keywords else ''}classifier, cross-validated on {len(texts):,} labelled posts: "
            f"accuracy {classifier.accuracy:.3f}, F1 {classifier.f1:.3f}"
        )
        return classifier

    def _per(self, table: Posts, matched: np.ndarray, hit: np.ndarray, weights: np.ndarray) -> Per:
        """Choose what to divide hits by. The share would be flat and wrong for the results of a keyword search."""
        if self.survey.per == "people" and self.regions.people is None:
            raise Error("per = people needs a population property in each of the regions")
        if self.survey.per == "post" and hit.all():
            raise Error("every post is a hit, so their share says nothing. Give a population sample, or leave out per.")
        if self.survey.per or not (sign := _sign_of_search(table, matched, weights)):
            return self.survey.per or "post"
        remedy = "the regions give no population" if self.regions.people is None else "the census population is used"
        self.notes.append(
            f"{sign}, as in the results of a search, so the share of hits says little; there is no population "
            f"sample, and {remedy} (--per post maps the share)"
        )
        return "none" if self.regions.people is None else "people"

    def _describe(self, bins: Bins, found: Placed, others: Placed | None) -> None:
        errors = bins.transition.errors
        self.facts |= {"profile error rate": errors.rate, "posts with both places": errors.pairs}
        if bins.transition.rates[1]:
            source = f"learnt from {errors.pairs:,} posts that have" if errors.pairs else "assumed, as no post has"
            self.notes.append(
                f"{errors.rate:.0%} of profiles are unrelated to the post's region ({source} both places)"
            )
        self.notes.append(f"{self.facts['hits']:,} hits; the unit of the map: {MEANINGS[bins.per]}")
        self.facts |= {"weight of hits": float(found.weights.sum())}
        if np.any(found.authors >= 0):
            self.facts["authors of hits"] = len(np.unique(found.authors[found.authors >= 0]))
        if (light := found.weights < 1).any():
            self.notes.append(
                f"no author weighs more than {self.per_author} posts in an hour or a bin, so "
                f"{light.sum():,} hits count as {found.weights[light].sum():,.1f} (--per-author 0 counts them in full)"
            )
        self.facts["p of equal regions"] = chance = differences.chance(bins, found, others)
        if len(self.regions) > 1:
            verdict = "differ" if chance < differences.LEVEL else "do not differ"
            self.notes.append(f"the regions' means {verdict} by more than chance (p = {chance:.2g})")


def _sign_of_search(table: Posts, matched: np.ndarray, weights: np.ndarray) -> str:
    """Say in words why the posts seem to be the results of a search, if they do."""
    share = np.average(matched, weights=weights)
    clear_majority = 0.5 + weights.sum() ** -0.5  # two standard errors above a half
    if share >= min(clear_majority, _NEARLY_ALL):
        return f"{share:.0%} of the posts match"
    if share < _FEW_HITS or "text" not in table:
        return ""
    classes = (table.text("text").filter(to_arrow(rows)) for rows in (matched, ~matched))
    words = searches.search_words(*(texts[:: -(-len(texts) // searches.SAMPLE)].to_pylist() for texts in classes))
    return f"nearly all posts have the word {' or '.join(words)}" if words else ""


def _bare_dates(table: Posts) -> np.ndarray | None:
    """Return each post's midnight in UTC, if the times are all dates with neither a time of day nor a zone."""
    dates = table.times(timezone="+01:00") + 3600
    return dates if np.all(dates[np.isfinite(dates)] % DAY == 0) else None


def _distinct(table: Table, column: str) -> tuple[list[str], np.ndarray]:
    """Return a column's different texts, and the number of each row's."""
    coded = table.text(column).dictionary_encode()
    return coded.dictionary.to_pylist(), to_numpy(coded.indices)


def _equals(table: Table, column: str, value: str) -> np.ndarray:
    texts, which = _distinct(table, column)
    return np.array([text.strip().casefold() == value.strip().casefold() for text in texts], bool)[which]


def _marks(table: Table, mark: str) -> np.ndarray:
    """Return which rows are hits by COLUMN, which holds flags, or by COLUMN=VALUE."""
    column, equals, value = mark.partition("=")
    column = column.strip().lower()
    if not equals:
        return table.flags(column)
    if not (marked := _equals(table, column, value)).any():
        some = ", ".join(repr(text[:40]) for text in _distinct(table, column)[0][:12])
        raise InputError(f"no row has {value!r} in the column {column!r}. Its values include: {some}", table.paths[0])
    return marked


def _degrees(table: Table, column: str, most: float) -> np.ndarray:
    values = table.numbers(column)
    for row in np.flatnonzero(np.abs(values) > most)[:1]:
        raise table.error(row, f"{column} {values[row]:g} is not between -{most} and {most}. Are lat and lon swapped?")
    return values
