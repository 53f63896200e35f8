"""`search`, `eval`, `fuse` and `explain`: retrieval on files, with no experiment and no store."""

import json
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import testbed
from testbed.cli import options
from testbed.cli.versions import Data
from testbed.core.errors import Error

if TYPE_CHECKING:
    from testbed.data.run import Run


def _text(flag: str, metavar: str, help: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=help, show_default=False)


Docs = Annotated[str, typer.Argument(metavar="DOCS", help="The documents: a file, a folder or a quoted glob.")]
RunFiles = Annotated[list[str], typer.Argument(metavar="RUN...", help="TREC run files.")]
Ranker = Annotated[
    str | None, _text("--ranker", "METHOD", 'A name, or a table: {name="bm25", k1=0.9}. [default: bm25]')
]
Tokenizer = Annotated[str | None, _text("--tokenizer", "METHOD", "The tokenizer. [default: english]")]
QueryModel = Annotated[str | None, _text("--query-model", "METHOD", "The query model. [default: text]")]
DocFields = Annotated[str | None, _text("--doc-fields", "A,B", "The fields to search. [default: title,text]")]
TopicFields = Annotated[str | None, _text("--topic-fields", "A,B", "The fields that make a query.")]
SystemFile = Annotated[Path | None, _text("--system", "FILE", "Start from what `export --what model` wrote.")]
SkipDuplicates = Annotated[bool, typer.Option("--skip-duplicates", help="Leave out exact copies of a document.")]
Name = Annotated[str, typer.Option(help="The run's name, for its last column.")]


def search(
    docs: Docs,
    topics: Annotated[Path, typer.Argument(metavar="TOPICS", help="The topics.")],
    ranker: Ranker = None,
    tokenizer: Tokenizer = None,
    query_model: QueryModel = None,
    priors: Annotated[
        list[str] | None, typer.Option("--priors", "--prior", metavar="METHOD", help="Repeatable.")
    ] = None,
    depth: Annotated[int | None, _text("--depth", "N", "The most results for a topic. [default: 1000]")] = None,
    doc_fields: DocFields = None,
    topic_fields: TopicFields = None,
    drop_self: Annotated[bool, typer.Option("--drop-self", help="Leave out the document with the topic's id.")] = False,
    rerank: Annotated[Path | None, _text("--rerank", "RUN", "Score the results of this run again.")] = None,
    rerank_depth: Annotated[int | None, _text("--rerank-depth", "N", "Score only the top N again.")] = None,
    first_stage_weight: Annotated[float | None, _text("--first-stage-weight", "W", "The given scores' share.")] = None,
    system: SystemFile = None,
    name: Name = "testbed",
    skip_duplicates: SkipDuplicates = False,
    encoding: options.Encoding = "utf-8",
    as_json: options.Json = False,
    plugins: options.Plugins = None,
) -> None:
    """Search documents, and write a TREC run."""
    keys = _saved_system(system, rerank) | _keys(ranker, tokenizer, query_model, doc_fields)
    listed = [options.method(prior) for prior in priors or []]
    given = {
        "priors": [prior for some in listed for prior in (some if isinstance(some, list) else [some])] or None,
        "depth": depth,
        "topic_fields": _names(topic_fields),
        "drop_self": drop_self or None,
        "rerank": rerank,
        "rerank_depth": rerank_depth,
        "first_stage_weight": first_stage_weight,
    }
    keys |= {key: value for key, value in given.items() if value is not None}
    _write(
        testbed.search_batches(docs, topics, encoding=encoding, skip_duplicates=skip_duplicates, **keys), name, as_json
    )


def evaluate(
    qrels: Annotated[Path, typer.Argument(metavar="QRELS", help="The judgments.")],
    runs: RunFiles,
    measures: Annotated[
        list[str] | None, typer.Option("-m", "--measure", help="Repeatable. [default: AP, nDCG@10, P@10, RR]")
    ] = None,
    per_topic: Annotated[bool, typer.Option("--per-topic", help="Also give each topic's values.")] = False,
    test: Annotated[str, typer.Option(help="The paired test: t or permutation.")] = "t",
    all_pairs: Annotated[bool, typer.Option("--all-pairs", help="Test every pair of runs.")] = False,
    margin: Annotated[float | None, typer.Option(help="Also test for equivalence within this difference.")] = None,
    output: Annotated[Path | None, typer.Option("-o", "--output", help="Also write a report to this file.")] = None,
    encoding: options.Encoding = "utf-8",
    as_json: options.Json = False,
    plugins: options.Plugins = None,
) -> None:
    """Score run files. Several are compared with the first."""
    from testbed import analysis, formats, report
    from testbed.retrieval.evaluation import DEFAULT_MEASURES
    from testbed.retrieval.evaluation.judgments import Judgments
    from testbed.retrieval.evaluation.measures import measure
    from testbed.retrieval.evaluation.scoring import score

    options.spare_inputs(output, qrels, *runs)
    chosen = {found.name: found for found in map(measure, measures or DEFAULT_MEASURES)}
    judgments, scores = Judgments(formats.read_qrels(qrels, encoding=encoding)), {}
    for path in runs:
        run = formats.read_run(path, encoding=encoding)
        try:
            scores[path] = score(judgments, [run], list(chosen), audit=len(runs) > 1)
        except Error as error:
            raise testbed.InputError(str(error), path) from None
    rows, units = {path: found.rows for path, found in scores.items()}, testbed.Units(judgments.topics)
    result = analysis.compare(
        units,
        list(chosen.values()),
        rows,
        baselines=runs[0],
        test=test,  # type: ignore[arg-type]
        all_pairs=all_pairs,
        margin=margin,
    )
    result.experiment, result.task, result.unit = qrels.name, "retrieval", "topic"
    result.notes = [f"{path}: {note}" for path, found in scores.items() for note in found.notes]
    if output:
        report.write_report([result], output)
    if as_json:
        summary = result.summary()
        for path in scores if per_topic else ():
            values = {name: dict(zip(units.ids, rows[path][name].tolist(), strict=True)) for name in chosen}
            summary["systems"][path]["per_topic"] = values
        print(json.dumps(summary, indent=2))
        return
    for path in scores if per_topic else ():
        cells = [list(row) for row in zip(units.ids, *(rows[path][name].tolist() for name in chosen), strict=True)]
        report.print_listing(testbed.Listing(title=path, columns=["Topic", *chosen], rows=cells))
    report.print_result(result)


def fuse(
    runs: RunFiles,
    fusion: Annotated[str, typer.Option(metavar="METHOD", help="The fusion. Weights go by path, as typed.")] = "rrf",
    depth: Annotated[int, typer.Option(min=1, help="The most results for a topic.")] = 1000,
    name: Name = "testbed",
    encoding: options.Encoding = "utf-8",
    as_json: options.Json = False,
    plugins: options.Plugins = None,
) -> None:
    """Fuse run files, and write a TREC run."""
    named = {path if path not in runs[:at] else f"{path} ({at + 1})": path for at, path in enumerate(runs)}
    _write([testbed.fuse(named, options.method(fusion), depth, encoding=encoding)], name, as_json)


def explain(
    docs: Annotated[
        str, typer.Argument(metavar="DOCS", help="The documents; or a stored system, by id or as EXPERIMENT:SYSTEM.")
    ],
    query: Annotated[
        str, typer.Argument(metavar="QUERY", help="A text; with --topics or a stored system, a topic's id.")
    ],
    doc: Annotated[str, typer.Argument(metavar="DOC", help="The document's id.")],
    topics: Annotated[Path | None, _text("--topics", "FILE", "The topics, of which QUERY names one.")] = None,
    ranker: Ranker = None,
    tokenizer: Tokenizer = None,
    query_model: QueryModel = None,
    doc_fields: DocFields = None,
    topic_fields: TopicFields = None,
    system: SystemFile = None,
    rerank: Annotated[Path | None, _text("--rerank", "RUN", "The run that the system reranks.")] = None,
    skip_duplicates: SkipDuplicates = False,
    encoding: options.Encoding = "utf-8",
    data: Data = None,
    runs: options.Runs = Path("runs"),
    as_json: options.Json = False,
    plugins: options.Plugins = None,
) -> None:
    """Show one document's score for one query, term by term."""
    from testbed import report

    keys = _saved_system(system, rerank) | _keys(ranker, tokenizer, query_model, doc_fields)
    given = {"topics": topics, "topic_fields": _names(topic_fields), "rerank": rerank}
    keys |= {key: value for key, value in given.items() if value is not None}
    name, colon, _ = docs.partition(":")  # a slash before a colon names a collection, as in suite/cisi:bm25
    if not runs.is_dir() or Path(docs).exists() or set(name) & set(".*?[" if colon else "./*?["):
        found = testbed.explain(docs, query, doc, encoding=encoding, skip_duplicates=skip_duplicates, **keys)
    else:
        from testbed.versions.catalogue import Catalogue
        from testbed.versions.explain import explain as explain_stored
        from testbed.versions.locate import Locator

        if keys:
            raise Error(f"{docs!r} is no file, and a stored system takes no {next(iter(keys))}: it has its own")
        catalogue = Catalogue(runs)
        found = explain_stored(catalogue.find(docs), query, doc, catalogue.store, Locator(runs, data))
    if as_json:
        print(json.dumps(asdict(found), indent=2))
    else:
        for listing in found.listings():
            report.print_listing(listing)


def _keys(ranker: str | None, tokenizer: str | None, query_model: str | None, doc_fields: str | None) -> dict[str, Any]:
    methods = {"ranker": ranker, "tokenizer": tokenizer, "query_model": query_model}
    keys = {key: options.method(text) for key, text in methods.items() if text is not None}
    return keys if doc_fields is None else keys | {"doc_fields": _names(doc_fields)}


def _names(text: str | None) -> list[str] | None:
    if text is None:
        return None
    names = options.method(text)
    return names if isinstance(names, list) else [name.strip() for name in text.split(",")]


def _saved_system(path: Path | None, rerank: Path | None) -> dict[str, Any]:
    from testbed import formats

    if path is None:
        return {}
    systems = formats.read_toml(path).get("systems")
    if (
        not isinstance(systems, dict)
        or len(systems) != 1
        or not isinstance(table := next(iter(systems.values())), dict)
    ):
        raise testbed.InputError("it must hold exactly one [systems.NAME] table", path)
    if isinstance(table.get("rerank"), str) and rerank is None:
        raise Error(f"the system reranks {table['rerank']!r}; give that run's file with --rerank")
    return table


def _write(batches: "Iterable[Run]", name: str, as_json: bool) -> None:
    from testbed import formats

    if not as_json:
        options.write_bytes(chunk for run in batches for chunk in formats.write_run(run, name))
        return
    opening = "{"
    for topic, ranking in (item for run in batches for item in run.items()):
        print(opening, json.dumps(topic), ": ", json.dumps(ranking), sep="", end="")
        opening = ", "
    print("{}" if opening == "{" else "}")


COMMANDS = {"search": search, "eval": evaluate, "fuse": fuse, "explain": explain}
