"""Values that are kept by content."""

import pytest

import testbed
from testbed.identity import cache
from testbed.identity.artifacts import free_cache

ITEMS = [f"text {n}" for n in range(300)]
VALUES = [item.encode() * 9 for item in ITEMS]


@testbed.artifact
def maker(folder, name):
    (folder / "name").write_text(name)


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TESTBED_CACHE", str(tmp_path))


def asked_for(items=ITEMS, name="a", before=lambda asked: None):
    asked = []

    def compute(batch):
        before(asked)
        asked.extend(batch)
        return [item.encode() * 9 for item in batch]

    assert testbed.by_content(maker(name), compute, items) == [item.encode() * 9 for item in items]
    return asked


def test_only_what_is_new_is_computed():
    assert asked_for(ITEMS * 2) == ITEMS
    assert asked_for(["new", *ITEMS[::-1]]) == ["new"]
    assert asked_for(name="b") == ITEMS
    with cache.distrusted():
        assert (asked_for(), asked_for()) == (ITEMS, [])


def test_a_job_that_failed_goes_on():
    with pytest.raises(ZeroDivisionError):
        asked_for(before=lambda asked: 1 / (256 - len(asked)))
    assert asked_for() == ITEMS[256:]


def test_gc_during_a_job_does_no_harm():
    assert asked_for(before=lambda _: free_cache()) == ITEMS


def test_damage_changes_no_value():
    asked_for()
    (file,) = (testbed.cache_folder() / "contents").iterdir()
    whole = file.read_bytes()
    file.write_bytes(whole.replace(VALUES[299], VALUES[298]))
    assert asked_for() == [ITEMS[299]]
    for at in [0, 16, 100, 4040, *range(4096, len(whole), 4099)]:
        for damaged in whole[:at], whole[:at] + b"\xff" * 40 + whole[at + 40 :]:
            file.write_bytes(damaged)
            asked_for()
            asked_for()
            assert asked_for() == []
