"""The HTML page in a real browser, inside a frame as wide as a phone."""

import html
import json
import os
import re
import shutil
import subprocess

import pytest

from testbed import report
from testbed.core.text import printable

PROBE = """
<iframe src="report.html" width="360" height="800"></iframe><pre></pre>
<script>
onload = () => {
  const view = frames[0], page = view.document, all = selector => [...page.querySelectorAll(selector)];
  const shown = () => all(".page").filter(part => part.offsetHeight).map(part => part.innerText);
  const found = {title: page.title, first: shown()};
  page.querySelector("select").selectedIndex = 2;
  page.querySelector("select").dispatchEvent(new view.Event("change"));
  found.picked = shown();
  page.querySelector("button").click();
  found.previous = shown();
  all("details").forEach(part => { part.open = true; });
  found.overflow = page.documentElement.scrollWidth - page.documentElement.clientWidth;
  found.names = all(".scores tbody td:first-child").map(cell => cell.textContent);
  found.headings = all("h2").map(heading => heading.textContent);
  found.scripts = page.scripts.length;
  found.loaded = all("[src], link, [onerror]").length + view.performance.getEntriesByType("resource").length;
  found.points = [...page.querySelector("figure").querySelectorAll("circle")].map(c => c.getBoundingClientRect().x);
  found.bars = all("rect").filter(bar => bar.getBoundingClientRect().height > 0).length;
  document.querySelector("pre").textContent = JSON.stringify(found);
};
</script>
"""


def opened(result, folder):
    browser = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome", "chrome"])), None)
    if not browser:
        (pytest.fail if os.environ.get("TESTBED_ALL_TOOLS") else pytest.skip)("Chromium is not installed")
    report.write_report(result, folder / "report.html")
    (folder / "probe.html").write_text(PROBE)
    flags = ["--headless", "--disable-gpu", "--disable-background-networking", "--disable-component-update"]
    flags += ["--allow-file-access-from-files", f"--user-data-dir={folder / 'profile'}", "--dump-dom"]
    flags += ["--no-sandbox"] if os.name == "posix" and os.geteuid() == 0 else []
    done = subprocess.run([browser, *flags, (folder / "probe.html").as_uri()], capture_output=True, timeout=300)
    found = re.search(r"<pre>(.+?)</pre>", done.stdout.decode(), re.DOTALL)
    assert found, done.stderr[-800:]
    return json.loads(html.unescape(found[1]))


def test_the_page_works_on_a_phone_and_runs_none_of_its_text(hostile, nasty, tmp_path):
    found = opened(hostile, tmp_path)
    assert (found["title"], found["scripts"], found["loaded"], found["overflow"]) == (hostile.experiment, 1, 0, 0)
    assert found["names"] == [printable(name) for name in nasty]
    assert {"AP", "Differences by topic", f"Sweep: {nasty[-1]}", "Confusion", "History of AP", "Provenance"} <= set(
        found["headings"]
    )
    for key, at in (("first", 0), ("picked", 2), ("previous", 1)):
        (text,) = found[key]
        assert f"doc-{nasty[at]} 0-1" in text
    scores = [system.scores["AP"] for system in hostile.systems.values()]
    assert sorted(range(7), key=found["points"].__getitem__) == sorted(range(7), key=scores.__getitem__)
    assert found["bars"] > 100
