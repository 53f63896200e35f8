import json
import os

import pytest

import testbed
from testbed_lucene import jvm


@pytest.fixture(scope="session")
def java():
    try:
        jvm.java("java.lang.Object")
    except testbed.Error as error:
        (pytest.fail if os.environ.get("TESTBED_ALL_TOOLS") else pytest.skip)(str(error))
    return jvm.java


@pytest.fixture(scope="session")
def anserini_index(java, tmp_path_factory):
    """Index records with Anserini's own indexer, and return the folder."""

    def build(records, *flags, collection="JsonCollection"):
        folder = tmp_path_factory.mktemp("anserini")
        (folder / "input").mkdir()
        (folder / "input" / "docs.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
        places = ["-input", str(folder / "input"), "-index", str(folder / "index"), "-threads", "1"]
        java("io.anserini.index.IndexCollection").main(["-collection", collection, *places, *flags])
        return folder / "index"

    return build
