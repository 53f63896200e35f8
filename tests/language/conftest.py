import json

import pytest

from testbed_language.labeller import Labeller
from testbed_language.stream import read_labelled, read_pages


@pytest.fixture
def posts_file(write):
    """Write posts as JSON Lines. Each is a text or a record; ids are p0, p1 and so on."""

    def call(posts, name="posts.jsonl"):
        records = [{"id": f"p{i}", **({"text": p} if isinstance(p, str) else p)} for i, p in enumerate(posts)]
        return write(name, "".join(json.dumps(record) + "\n" for record in records))

    return call


@pytest.fixture
def label(posts_file):
    """Label records among five languages."""

    def call(posts, pages=None, train=None, **system):
        linked = read_pages(posts_file(pages, "pages.jsonl") if pages else None)
        stream = read_labelled(posts_file([{"lang": "en", **post} for post in posts]), linked).stream
        identifier = {"name": "wordfreq", "languages": ["de", "en", "es", "fr", "nl"]}
        labelled = read_labelled(posts_file(train, "train.jsonl"), linked) if train else None
        return Labeller.parse({"identifier": identifier, **system}).label(stream, labelled).labels

    return call
