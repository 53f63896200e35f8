"""Each file of each command that reads retrieval data: missing, empty, a folder, or in another encoding."""

import pytest

COMMANDS = [
    "search docs.tsv topics.tsv",
    "search docs.tsv topics.tsv --rerank a.run --ranker cosine",
    "eval qrels.txt a.run --per-topic",
    "fuse a.run",
    "explain docs.tsv café é1",
    "link article.txt posts.csv",
    "republished article.txt posts.csv",
    "kl article.txt other.txt",
]
INPUTS = [(command, word) for command in COMMANDS for word in command.split() if "." in word]
INPUTS += [("run test.toml", name) for name in ("test.toml", "docs.tsv", "topics.tsv", "qrels.txt")]


def _folder(path):
    path.unlink()
    path.mkdir()


DAMAGE = {"missing": lambda path: path.unlink(), "empty": lambda path: path.write_bytes(b""), "folder": _folder}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize(("command", "name"), INPUTS)
def test_a_file_with_nothing_to_read_is_named(command, name, damage, cli, files):
    DAMAGE[damage](files[name])
    done = cli(*command.split())
    assert (done.status, done.out) == (2, "")
    assert done.err.startswith("error: ") and name in done.err


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
@pytest.mark.parametrize("command", COMMANDS)
def test_another_encoding_is_asked_for_and_gives_the_same(command, encoding, cli, files):
    clean = cli(*command.split())
    assert clean.status == 0 and clean.out
    for path in files.values():
        path.write_text(path.read_text("utf-8"), encoding)
    refused = cli(*command.split())
    assert (refused.status, refused.out) == (2, "") and "encoding" in refused.err
    assert cli(*command.split(), "--encoding", encoding).out == clean.out


def test_an_experiment_names_the_encoding_of_its_data(cli, files):
    for name in "docs.tsv", "topics.tsv", "qrels.txt":
        files[name].write_text(files[name].read_text("utf-8"), "cp1252")
    assert "encoding" in cli("run", "test.toml").err
    assert (
        cli("run", "test.toml", "--set", "data.encoding=cp1252", "--json").json["systems"]["bm25"]["scores"]["AP"] == 1
    )
