"""The judging page: its rules through Flask's client, and the real server in Chromium."""

import contextlib
import itertools
import json
import os
import re
import shutil
import subprocess
import sys
import time
import urllib.request

import pytest

import testbed
from testbed import formats
from testbed_judging.desk import Desk
from testbed_judging.server import application
from testbed_judging.texts import Texts


def test_assessors_get_different_pairs_and_only_with_the_token(planted, files, tmp_path):
    desk = Desk(testbed.Pool(planted[0]), tmp_path / "judged.jsonl")
    texts = Texts(desk.pool, tmp_path / "docs.tsv", tmp_path / "topics.tsv", None, "utf-8")
    client = application(desk, texts, "token", 6).test_client()

    def shown(name):
        return dict(re.findall(r'name="(topic|doc)" value="(\d+)"', client.get(f"/token/?assessor={name}").text))

    one, two = shown("one"), shown("two")
    assert one != two
    assert shown("one") == one
    assert "run0" not in client.get("/token/?assessor=one").text
    assert client.get("/").status_code == client.post("/other/?assessor=one", data=one).status_code == 403
    assert client.get("/token/", headers={"Host": "elsewhere.invalid"}).status_code == 400
    assert client.post("/token/?assessor=one", data=one | {"action": "4"}).status_code == 400
    for name, pair in ("one", one), ("two", two):
        assert client.post(f"/token/?assessor={name}", data=pair | {"action": "1"}).status_code == 303
    client.post("/token/?assessor=one", data={"action": "undo"})
    assert shown("one") == one
    assert formats.read_qrels(desk.path).to_dict() == {two["topic"]: {two["doc"]: 1}}


class Tab:
    """A tab of Chromium, driven through the pipe of its DevTools protocol."""

    def __init__(self, process):
        self.process, self.ids, self.session = process, itertools.count(1), {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", **target, flatten=True)

    def call(self, method, **params):
        request = {"id": next(self.ids), "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        self.process.stdin.flush()
        while True:
            bytes_ = itertools.takewhile(b"\0".__ne__, iter(lambda: self.process.stdout.read(1), b""))
            if (reply := json.loads(b"".join(bytes_))).get("id") == request["id"]:
                return reply.get("result", {})

    def value(self, script):
        return self.call("Runtime.evaluate", expression=script, returnByValue=True).get("result", {}).get("value")

    def type(self, *keys):
        for key in keys:
            self.call("Input.dispatchKeyEvent", type="keyDown", key=key, text="\r" if key == "Enter" else key)

    @contextlib.contextmanager
    def turning(self):
        """Wait for the next page, and until it has been drawn, which is when a field takes the focus."""
        self.value("window.old = true")
        yield
        deadline = time.monotonic() + 120
        while not self.value("!window.old && document.readyState == 'complete'"):
            assert time.monotonic() < deadline
            time.sleep(0.02)
        self.call("Runtime.evaluate", expression="new Promise(requestAnimationFrame)", awaitPromise=True)

    def press(self, *keys):
        """Type keys that lead to another page, and return the pair that was shown."""
        pair = self.value("[...document.querySelectorAll('[type=hidden]')].map(each => each.value)")
        with self.turning():
            self.type(*keys)
        return tuple(pair)

    def enter(self, address):
        with self.turning():
            self.call("Page.navigate", url=address)
        self.press(*"one", "Enter")


@contextlib.contextmanager
def chromium(folder):
    browser = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome", "chrome"])), None)
    if not browser or os.name != "posix":
        (pytest.fail if os.environ.get("TESTBED_ALL_TOOLS") else pytest.skip)("Chromium is not installed")
    flags = ["--headless", "--disable-gpu", "--disable-background-networking", "--disable-component-update"]
    flags += ["--remote-debugging-pipe", f"--user-data-dir={folder / 'profile'}"]
    flags += ["--no-sandbox"] * (os.geteuid() == 0)
    command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", browser, *flags]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            yield Tab(process)
        finally:
            process.terminate()


@contextlib.contextmanager
def served(arguments, folder):
    """Run `judge`, and in the end kill it with no warning."""
    command = [sys.executable, "-m", "testbed", "judge", *arguments]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().strip()
        finally:
            process.kill()


def test_the_server_answers_at_its_address(files, tmp_path):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with served(files, tmp_path) as address, direct.open(address) as page:
        assert b"Who is judging?" in page.read()
        assert "default-src 'none'" in page.headers["Content-Security-Policy"]


def test_judging_by_keyboard_outlasts_a_killed_server(files, tmp_path):
    with chromium(tmp_path) as tab:
        with served(files, tmp_path) as address:
            assert address.startswith("http://127.0.0.1:")
            tab.enter(address)
            assert tab.value("[...document.querySelectorAll('mark')].map(each => each.textContent)") == ["Foxes"]
            assert "<b>jump</b> <script>" in tab.value("document.querySelector('article').innerText")
            loaded = tab.value("performance.getEntriesByType('resource').map(each => each.name)")
            assert [name for name in loaded if not name.startswith(address)] == []
            first, wrong = tab.press("3"), tab.press("0")
            tab.press("u")
            assert tab.press("2") == wrong
            skipped, noted = tab.press("s"), tab.press("n", *"us 3", "Enter", "1")
        with served(files, tmp_path) as address:
            tab.call("Emulation.setDeviceMetricsOverride", width=360, height=700, deviceScaleFactor=1, mobile=True)
            tab.enter(address)
            assert "one: 3 judged" in tab.value("document.querySelector('header').innerText")
            assert tab.value("document.documentElement.scrollWidth") == 360
            last = tab.press("0")
    judged = {
        (t, d): g for t, grades in formats.read_qrels(tmp_path / "judged.jsonl").items() for d, g in grades.items()
    }
    assert judged == {first: 3, wrong: 2, noted: 1, last: 0}
    said = formats.Journal(tmp_path / "judged.jsonl").standing
    assert (said[noted]["one"].note, said[skipped]["one"].judging) == ("us 3", "skip")
    assert 0 < said[first]["one"].chance < 1
