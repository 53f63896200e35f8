"""`demo`: a real comparison that needs no download and no file."""

import json
import logging
from pathlib import Path
from typing import Annotated

import typer

import testbed
from testbed.cli import options

_ABOUT = (
    'A topic is a whole docstring of SciPy, and the relevant ones are those that it lists under "See Also". '
    "multinomial-tuned chooses its μ; the others have their defaults."
)
_MU = [100, 300, 1000, 3000, 10000, 30000]
_EXPERIMENT = {
    "name": "demo",
    "measures": ["AP", "nDCG@10", "RR"],
    "baseline": "multinomial",
    "depth": 100,
    "drop_self": True,
    "systems": {
        "multinomial": {"ranker": "multinomial"},
        "hypergeometric": {"ranker": "hypergeometric"},
        "backoff-kl": {"ranker": "backoff-kl"},
        "bm25": {"ranker": "bm25"},
        "multinomial-tuned": {
            "ranker": {"name": "multinomial", "smoother": {"name": "dirichlet", "mu": _MU}},
        },
    },
}


def demo(
    output: Annotated[Path, typer.Option("-o", "--output", help="The report.")] = Path("testbed-demo.html"),
    save: Annotated[Path | None, typer.Option(metavar="DIR", help="Also copy the collection's files here.")] = None,
    runs: options.Runs = Path("runs"),
    as_json: options.Json = False,
) -> None:
    """Compare five systems on SciPy's docstrings, and write the report."""
    from testbed import report

    kept = testbed.artifact(_write_collection)()
    files = {file.stem: _copied(file, save / file.name) if save else file for file in sorted(kept.folder.glob("[!.]*"))}
    result = testbed.compare({**_EXPERIMENT, "data": files}, runs=runs)
    result = result.model_copy(update={"notes": [_ABOUT, *result.notes]})
    report.write_report([result], output)
    if as_json:
        print(json.dumps(result.summary(), indent=2))
    else:
        report.print_result(result)
    logging.getLogger("testbed").info("the report is in %s", output)


def _copied(file: Path, target: Path) -> Path:
    from testbed import formats

    if target.exists() and target.read_bytes() != file.read_bytes():
        raise testbed.InputError("this file is in the way. Choose another folder for --save.", target)
    with formats.atomic_write(target) as stream:
        stream.write(file.read_bytes())
    return target


def _write_collection(folder: Path) -> None:
    from testbed_demo import docstrings

    docs, topics, qrels = docstrings.collection()
    lines = {
        "docs.jsonl": [json.dumps({"id": doc, "text": text}) for doc, text in docs.items()],
        "topics.jsonl": [json.dumps({"id": topic, "text": text}) for topic, text in topics.items()],
        "qrels.txt": [f"{topic} 0 {doc} 1" for topic, judged in qrels.items() for doc in judged],
    }
    for name, content in lines.items():
        (folder / name).write_bytes("".join(f"{line}\n" for line in content).encode())
