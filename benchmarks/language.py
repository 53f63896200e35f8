"""Score and time language identification beside py3langid, and score the priors on planted posts.

python benchmarks/language.py [--only real|speed|open|priors] [--data DIR] [--copies N]
"""

from __future__ import annotations

import argparse
import json
import random
import resource
import subprocess
import sys
import tempfile
import time
import zlib
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np

from testbed.formats import language_code, read_posts
from testbed_language.identifier import Labels
from testbed_language.labeller import Labeller, recommended
from testbed_language.stream import Labelled, Stream, read_labelled, read_pages

FIVE = ["de", "en", "es", "fr", "nl"]
PRIORS = ["author", "link", "mention", "hashtag", "conversation"]
BANDS = (0.5, 0.7, 0.9, 0.99)
Record = dict[str, Any]


def plant(folder: Path, seed: int, size: int = 3000) -> tuple[Path, Path]:
    """Write posts of one or two common words, and the pages that they link to. Return the two files.

    A post has each of a link, a mention, a hashtag and a parent with probability 0.4. Each of those, and its author,
    is of the post's own language with probability 0.9, and else of a random one.
    """
    import wordfreq

    rng = random.Random(seed)
    vocabulary = {language: wordfreq.top_n_list(language, 5000, "small") for language in FIVE}

    def words(language: str, count: int) -> str:
        ranks = (int(5000 ** rng.random()) - 1 for _ in range(count))  # Zipf's law
        return " ".join(vocabulary[language][rank] for rank in ranks)

    def near(language: str) -> int:
        return FIVE.index(language if rng.random() < 0.9 else rng.choice(FIVE))

    def one_of(count: int, language: str) -> int:
        return near(language) + len(FIVE) * rng.randrange(count // len(FIVE))

    posts: list[Record] = []
    by_language: list[list[str]] = [[] for _ in FIVE]
    for number in range(size):
        language = rng.choice(FIVE)
        text = words(language, rng.randint(1, 2))
        for mark, count in (("https://example.org/", 200), ("@user", 100), ("#tag", 50)):
            if rng.random() < 0.4:
                text += f" {mark}{one_of(count, language)}"
        parents = by_language[near(language)]
        parent = rng.choice(parents) if parents and rng.random() < 0.4 else ""
        post = {"id": f"p{number}", "time": 1_300_000_000 + 60 * number, "author": f"user{one_of(100, language)}"}
        posts.append({**post, "text": text, "reply_to": parent, "lang": language})
        by_language[FIVE.index(language)].append(f"p{number}")
    pages = [{"url": f"https://example.org/{page}", "text": words(FIVE[page % len(FIVE)], 50)} for page in range(200)]
    return _write(folder / f"posts-{seed}.jsonl", posts), _write(folder / f"pages-{seed}.jsonl", pages)


def prior_accuracies(folder: Path, size: int = 3000) -> dict[str, list[float]]:
    """Return the accuracy of no prior, each prior and all, with fixed, learned and post-dependent weights."""
    train, test = (read_labelled(posts, read_pages(pages)) for posts, pages in (plant(folder, s, size) for s in (1, 2)))

    def accuracy(priors: list[str], combination: str) -> float:
        labels = Labeller.parse({"priors": priors, "combination": combination}).label(test.stream, train).labels
        return float((labels.languages == test.labels).mean())

    systems = {"none": [], **{prior: [prior] for prior in PRIORS}, "all five": PRIORS}
    return {
        name: [accuracy(priors, combination) for combination in ("fixed", "learned", "post-dependent")]
        for name, priors in systems.items()
    }


def print_priors(folder: Path) -> None:
    print("| Priors, on planted posts | fixed | learned | post-dependent |\n|---|--:|--:|--:|")
    for name, values in prior_accuracies(folder).items():
        print(f"| {name} | {' | '.join(f'{value:.3f}' for value in values)} |")


def plain_py3langid(posts: Labelled) -> Labels:
    """Return what the package itself answers, for the same texts without their links, mentions and hashtags."""
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    from testbed_language.prose import prose

    peer = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    languages, confidence = zip(*map(peer.classify, prose(posts.stream.texts).to_pylist()), strict=True)
    return Labels(np.array(list(map(language_code, languages)), object), np.array(confidence))


def fitted(posts: Labelled) -> np.ndarray:
    """Mark the half on which the defaults were chosen. It goes by author or, where there is none, by post."""
    names = zip(posts.stream.authors.to_pylist(), posts.stream.ids.to_pylist(), strict=True)
    return np.array([zlib.crc32((author or post).encode()) % 2 == 0 for author, post in names])


def figures(labels: Labels, truth: np.ndarray, part: np.ndarray) -> dict[str, float]:
    """Score the posts of a part that have a true language. `und` is never right."""
    scored, right = (truth != "") & part, labels.languages == truth
    sure = scored & (labels.confidence >= 0.99)
    return {
        "Accuracy": right[scored].mean(),
        "Mean recall": np.mean([right[scored & (truth == language)].mean() for language in set(truth[scored])]),
        "`und`": (labels.languages[scored] == "und").mean(),
        "Sure": sure.sum() / scored.sum(),
        "Right when sure": right[sure].mean(),
    }


def print_real(data: Path) -> None:
    print("| Posts | Part | System | Accuracy | Mean recall | `und` | Sure | Right when sure |")
    print("|---|---|---|--:|--:|--:|--:|--:|")
    bands = []
    for name in ("iberia", "africa"):
        posts = read_labelled(data / name / "posts.jsonl.gz")
        systems = {
            "`testbed language`": recommended().label(posts.stream).labels,
            "with `--prior none`": recommended(priors=[]).label(posts.stream).labels,
            "py3langid": plain_py3langid(posts),
        }
        half = fitted(posts)
        for part, rows in {"held out": ~half, "fitted": half, "all": half | ~half}.items():
            for system, labels in systems.items():
                cells = " | ".join(f"{value:.3f}" for value in figures(labels, posts.labels, rows).values())
                print(f"| {name} | {part} | {system} | {cells} |")
        for system, labels in systems.items():
            band = np.where((posts.labels != "") & ~half, np.digitize(labels.confidence, BANDS), 0)
            right = labels.languages == posts.labels
            cells = " | ".join(f"{right[band == n].mean():.3f} of {(band == n).sum():,}" for n in (1, 2, 3, 4))
            bands.append(f"| {name} | {system} | {cells} |")
    print(f"\n| Held out | Right, by confidence | {' | '.join(f'from {low}' for low in BANDS)} |")
    print("|---|---|--:|--:|--:|--:|", *bands, sep="\n")


def print_open(data: Path) -> None:
    print("| Posts, among all languages | Identifier | Right | `und` | Wrong |\n|---|---|--:|--:|--:|")
    for name in ("test", "test-short", "test-mixed"):
        posts = read_labelled(data / "languages" / f"{name}.jsonl")
        systems = {"the default": recommended().label(posts.stream).labels, "py3langid": plain_py3langid(posts)}
        for system, labels in systems.items():
            right, unsure = (labels.languages == posts.labels).mean(), (labels.languages == "und").mean()
            print(f"| {name} | {system} | {right:.3f} | {unsure:.3f} | {1 - right - unsure:.3f} |")


def print_speeds(data: Path, folder: Path, copies: int) -> None:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    peer = LanguageIdentifier.from_model_file(MODEL_FILE)
    print("| Posts | Languages | Ours, all priors (posts a CPU second) | py3langid | Ratio |\n|---|---|--:|--:|--:|")
    streams = [f"{name}/posts.jsonl.gz" for name in ("crisis", "iberia", "africa")]
    for name in ("languages/test.jsonl", "languages/test-short.jsonl", *streams):
        posts = read_posts(data / name)
        texts = posts.text("text").to_pylist()
        for languages in (FIVE, []) if name.startswith("languages") else ([],):
            labeller = recommended(identifier={"name": "wordfreq", "languages": languages})
            peer.set_languages(languages or None)
            ours = len(posts) / _seconds(lambda: labeller.label(Stream(posts)), 3, time.process_time)  # noqa: B023
            theirs = len(texts[::4]) / _seconds(lambda: list(map(peer.classify, texts[::4])), 3, time.process_time)  # noqa: B023
            print(f"| {name} | {len(languages) or 'all'} | {ours:,.0f} | {theirs:,.0f} | {ours / theirs:.1f} |")

    if not copies:
        return
    crisis = read_posts(data / "crisis/posts.jsonl.gz").text("text").to_pylist()
    print("\n| Command, start to end | Posts | Seconds | Peak MB |\n|---|--:|--:|--:|")
    for texts in (crisis[::100], crisis * copies):
        path = _write(folder / "stream.jsonl", ({"author": f"u{i % 5000}", "text": t} for i, t in enumerate(texts)))
        for name in ("language", "usage"):
            command = [sys.executable, "-m", "testbed", name, str(path)]
            seconds = _seconds(lambda: subprocess.run(command, check=True, capture_output=True), 1)  # noqa: B023
            megabytes = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
            peak = f"{megabytes:,.0f}" * (len(texts) >= len(crisis))  # a small job's is hidden by this process's own
            print(f"| testbed {name} | {len(texts):,} | {seconds:.2f} | {peak} |")


def _seconds(work: Callable[[], object], tries: int, clock: Callable[[], float] = time.perf_counter) -> float:
    """Return the best time. With several tries, that leaves out building and loading the tables, on either side."""
    times = []
    for _ in range(tries):
        start = clock()
        work()
        times.append(clock() - start)
    return min(times)


def _write(path: Path, records: Iterable[Record]) -> Path:
    path.write_text("".join(f"{json.dumps(record)}\n" for record in records), encoding="utf-8")
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["real", "speed", "open", "priors"], help="print one part")
    parser.add_argument("--data", type=Path, default=Path(__file__).parents[2] / "shared" / "data")
    parser.add_argument("--copies", type=int, default=10, help="copies of the crisis tweets in the large file, or 0")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        parts = {
            "real": lambda: print_real(arguments.data),
            "speed": lambda: print_speeds(arguments.data, Path(folder), arguments.copies),
            "open": lambda: print_open(arguments.data),
            "priors": lambda: print_priors(Path(folder)),
        }
        for name in [arguments.only] if arguments.only else parts:
            parts[name]()
            print()


if __name__ == "__main__":
    main()
