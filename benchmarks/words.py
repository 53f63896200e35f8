"""Tokenizers: BM25's nDCG@10 on XQuAD beside Lucene's analysers, and the time that indexing English takes."""

import argparse
import os
import tempfile
import time
from pathlib import Path
from typing import Any

import testbed

LANGUAGES = {"ar": "arabic", "de": "german", "en": "english", "hi": "hindi", "th": None, "zh": None}
ROWS = {
    "`english`, the default": lambda code: "english",
    "`snowball`, told the language": lambda code: LANGUAGES[code] and {"name": "snowball", "language": LANGUAGES[code]},
    "`multilingual`": lambda code: "multilingual",
    "`lucene`, told the language": lambda code: {"name": "lucene", "language": code},
}


def score(folder: Path, tokenizer: Any) -> str:
    if tokenizer is None:
        return ""
    run = testbed.search(folder / "docs.jsonl.gz", folder / "topics.jsonl.gz", "bm25", tokenizer=tokenizer)
    return f"{testbed.evaluate(run, folder / 'qrels.txt', ['nDCG@10'])['nDCG@10']:.3f}"


def xquad(data: Path) -> None:
    print(f"| nDCG@10 | {' | '.join(LANGUAGES)} |\n|---|{'--:|' * len(LANGUAGES)}")
    for name, tokenizer in ROWS.items():
        try:
            print(f"| {name} | {' | '.join(score(data / 'xquad' / code, tokenizer(code)) for code in LANGUAGES)} |")
        except testbed.Error as error:
            print(f"| {name} | not run: {error} |")


def indexing(data: Path) -> None:
    print("\n| Indexing the news | CPU seconds | Postings |\n|---|--:|--:|")
    with tempfile.TemporaryDirectory() as cache:
        testbed.build_index({"warm": "up"})
        os.environ["TESTBED_CACHE"] = cache
        corpus = testbed.read_corpus(sorted((data / "news").glob("docs*")))
        for tokenizer in ("english", "multilingual"):
            start = time.process_time()
            index = testbed.build_index(corpus, tokenizer)
            print(f"| `{tokenizer}` | {time.process_time() - start:.1f} | {index.df.sum():,.0f} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path(__file__).parents[2] / "shared" / "data")
    parser.add_argument("--only", choices=("xquad", "indexing"))
    arguments = parser.parse_args()
    for part in (xquad, indexing):
        if arguments.only in (None, part.__name__):
            part(arguments.data)
