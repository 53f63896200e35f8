"""A tiny collection, and the program as a process of its own."""

import os
import subprocess
import sys

import pytest

FILES = {
    "docs.tsv": "é1\tred fox at the café\nb\tblue hen and fox\n",
    "topics.tsv": "ü\tcafé\n2\then\n",
    "qrels.txt": "ü 0 é1 1\n2 0 b 1\n",
    "a.run": "ü Q0 é1 1 2 x\nü Q0 b 2 1 x\n2 Q0 é1 1 2 x\n2 Q0 b 2 1 x\n",
    "posts.csv": "id,text\né1,the red fox digs a den behind the café in the spring\nb,a blue hen lays eggs\n",
    "article.txt": "Red fox\nThe red fox digs a den behind the café in the spring\n",
    "other.txt": "A blue hen lays eggs at the café\n",
    "test.toml": """
        data = { docs = "docs.tsv", topics = "topics.tsv", qrels = "qrels.txt" }
        systems.bm25.ranker = "bm25"
    """,
}


@pytest.fixture
def files(write):
    """Write the collection in the test's folder."""
    return {name: write(name, text) for name, text in FILES.items()}


@pytest.fixture
def start(tmp_path):
    """Start the program in the test's folder, with pipes for whichever streams are not given."""
    started = []

    def call(*arguments, env=None, **streams):
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
        line = [sys.executable, "-m", "testbed", *arguments]
        started.append(subprocess.Popen(line, cwd=tmp_path, env=os.environ | (env or {}), **streams))
        return started[-1]

    yield call
    for process in started:
        with process:
            process.kill()
