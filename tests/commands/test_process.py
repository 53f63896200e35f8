"""What shows only in a real process: its locale, its pipes and its terminal."""

import contextlib
import os
import signal
import subprocess

import pytest

pty = pytest.importorskip("pty")

C_LOCALE = {"LC_ALL": "C", "LANG": "C"}
ASCII_ONLY = C_LOCALE | {"PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
ESCAPE = "x\x1b]0;title\x07\x1b[2J\x9b2Jy"


@pytest.fixture
def on_terminal(start):
    """Run the program with one stream on a pseudo-terminal. Return what that showed, and the other stream."""

    def call(stream, *arguments):
        ours, theirs = pty.openpty()
        process = start(*arguments, env={"TERM": "xterm", "COLUMNS": "200"}, **{stream: theirs})
        os.close(theirs)
        shown = b""
        with (
            os.fdopen(ours, "rb", buffering=0) as terminal,
            contextlib.suppress(OSError),
        ):  # Linux ends it with an error
            while chunk := terminal.read(4096):
                shown += chunk
        other = b"".join(filter(None, process.communicate()))
        return shown.decode(), other.decode()

    return call


@pytest.mark.parametrize(
    ("command", "locale"),
    [
        ("search docs.tsv topics.tsv", ASCII_ONLY),
        ("eval qrels.txt a.run --per-topic", ASCII_ONLY),
        ("link article.txt posts.csv --csv", ASCII_ONLY),
        ("fuse für.run", ASCII_ONLY),
        ("explain docs.tsv café é1", C_LOCALE),
        ("eval qrels.txt für.run", C_LOCALE),
    ],
)
def test_the_c_locale_changes_nothing(command, locale, cli, files, start, write):
    write("für.run", files["a.run"].read_bytes())
    process = start(*command.split(), env=locale)
    out, err = process.communicate()
    assert process.returncode == 0, err
    assert out.decode() == cli(*command.split()).out and not out.isascii()


@pytest.mark.parametrize("command", ["fuse a.run", "fuse long.run", "fuse long.run --json", "eval qrels.txt a.run"])
def test_a_closed_pipe_is_quiet(command, files, start, write):
    write("long.run", "".join(f"{n // 1000} Q0 d{n} 1 {n} x\n" for n in range(10_000)))
    reader, writer = os.pipe()
    os.close(reader)
    process = start(*command.split(), stdout=writer)
    os.close(writer)
    assert (process.communicate()[1], process.returncode) == (b"", 1)


def test_a_run_may_come_through_a_pipe(files, start):
    process = start("eval", "qrels.txt", "/dev/stdin", "-m", "RR", "--json", stdin=subprocess.PIPE)
    assert b'"RR": 0.75' in process.communicate(files["a.run"].read_bytes())[0]


@pytest.mark.parametrize(
    ("stream", "command"),
    [
        ("stdout", "search docs.tsv topics.tsv"),
        ("stdout", "eval qrels.txt a.run --per-topic"),
        ("stdout", "link article.txt posts.csv"),
        ("stdout", "republished article.txt posts.csv --csv"),
        ("stderr", "fuse twice.run"),
    ],
)
def test_escapes_in_ids_are_shown_and_not_obeyed(stream, command, files, on_terminal, write):
    for path in files.values():
        path.write_text(path.read_text("utf-8").replace("é1", ESCAPE).replace("ü", ESCAPE), "utf-8")
    write("twice.run", f"1 Q0 {ESCAPE} 1 2 x\n" * 2)
    shown, _ = on_terminal(stream, *command.split())
    assert "]0;title" in shown
    assert not any(control in shown for control in ("\x1b]", "\x07", "\x1b[2J", "\x9b"))


def test_a_piped_run_keeps_its_ids_as_they_are(cli, write):
    write("a.run", f"1 Q0 {ESCAPE} 1 2 x\n")
    assert cli("fuse", "a.run").out.split(" ")[2] == ESCAPE


def test_progress_shows_on_a_terminal_and_nowhere_else(files, on_terminal, start):
    shown, results = on_terminal("stderr", "search", "docs.tsv", "topics.tsv")
    assert "Searching" in shown
    assert shown.rfind("\x1b[?25h") > shown.rfind("\x1b[?25l")  # the cursor is back
    assert start("search", "docs.tsv", "topics.tsv").communicate() == (results.encode(), b"")


def test_ctrl_c_is_quiet(files, start, tmp_path):
    os.mkfifo(tmp_path / "slow.run")
    process = start("fuse", "slow.run", preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    with (tmp_path / "slow.run").open("wb"):  # which waits until the program reads it
        process.send_signal(signal.SIGINT)
        out, err = process.communicate(timeout=30)
    assert (process.returncode, out, err.strip()) == (130, b"", b"")


def test_an_argument_that_the_locale_cannot_decode_is_an_error(files, start):
    process = start("explain", "docs.tsv", "café", "é1", env=ASCII_ONLY)
    assert process.communicate()[1].startswith(b"error: ") and process.returncode == 2
