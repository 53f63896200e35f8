"""The task, its truth and the command."""

import csv
import json

import numpy as np
import pyarrow as pa
import pytest

import testbed
import testbed_hashtags
from testbed_hashtags.planted import Planted
from testbed_hashtags.task import Hashtags, HashtagSystem

TASK = Hashtags(min_uses=1)
FIVE = [{"id": tag, "text": f"#{tag}", "event": event} for tag, event in zip("abcde", "xxxyy", strict=True)]


def load(**sources):
    return TASK.load(testbed.Sources(sources))


def lines(posts):
    return "".join(json.dumps(post) + "\n" for post in posts)


def test_measures_by_hand():
    table = pa.table({"unit": list("abcde"), "cluster": list("aaccc"), "translations": ["b c", "", "d a", "e", "d"]})
    rows = TASK.score(testbed.Output(table), load(posts=FIVE), []).rows
    assert rows["BCubedP"] == pytest.approx([1, 1, 1 / 3, 2 / 3, 2 / 3])
    assert rows["BCubedR"] == pytest.approx([2 / 3, 2 / 3, 1 / 3, 1, 1])
    assert TASK.measure("BCubedF1")(rows) == pytest.approx(11 / 15)
    assert rows["TranslationAccuracy"].tolist() == [1, 0, 0, 1, 1]


def test_a_tag_belongs_to_its_most_common_event_and_needs_three_posts():
    posts = [
        {"text": text, "event": event} for text, event in zip(["#A", "#a #b #b #b", "#a", "#a"], "xyy ", strict=True)
    ]
    assert Hashtags().load(testbed.Sources({"posts": posts})).truth == {"a": "y"}


@pytest.mark.parametrize(
    "truth",
    [
        "Hashtag;Cluster\n#A;1\nb;1\nc;1\nd;2\ne;2\nunused;2\n",
        "tag,translation\na,b\n#C,b\nd,e\n",
        "id,event\na,1\nb,1\nc,1\nd,2\ne,2\n",
    ],
)
def test_the_forms_of_truth_agree(truth, write):
    found = load(posts=[{**post, "event": "same"} for post in FIVE], truth=write("truth.csv", truth)).truth
    assert list(found) == list("abcde")
    assert found["a"] == found["b"] == found["c"] != found["d"] == found["e"]


@pytest.mark.parametrize(
    ("truth", "message"),
    [
        ("tag,event\na,1\n#A,2\n", "line 3: the tag 'a' is in both"),
        ("tag,x\na,1\n", "needs the columns"),
        (None, "event"),
    ],
)
def test_bad_truth(truth, message, write):
    with pytest.raises(testbed.Error, match=message):
        load(posts=[{"text": "#a"}], **({"truth": write("truth.csv", truth)} if truth else {}))


def test_the_event_does_not_reach_the_translator():
    posts = list(Planted(5).posts(400))
    datas = [load(posts=[{**post, "event": f"secret{int(post['id']) % n}"} for post in posts]) for n in (1, 7)]
    first, second = (TASK.run(HashtagSystem(), data, testbed.Job()).table for data in datas)
    assert first == second
    assert "secret" not in repr(vars(datas[0].stream))


def test_the_crisis_events(cli, data, root):
    systems = cli("run", root / "experiments/hashtags.toml", "--data", data / "crisis", "--json").json["systems"]
    assert systems["recommended"]["scores"]["BCubedF1"] >= 0.75
    assert systems["no-time"]["scores"]["BCubedF1"] >= 0.55 > systems["spelling"]["scores"]["BCubedF1"]


@pytest.fixture
def mine(write):
    texts = [("#33miners out", "en")] * 4 + [("#33mineros fuera", "es")] * 3 + [("#33miners #33mineros", "es")]
    posts = [{"text": text, "lang": lang, "time": 1286960000 + n} for n, (text, lang) in enumerate(texts)]
    posts += [{"text": "#football goal", "lang": "en-GB", "time": 1286000000 + n} for n in range(6)]
    return write("posts.jsonl", lines(posts))


def test_merging_counts_a_post_once_and_changes_the_ranks(cli, mine):
    answer = cli("hashtags", mine, "--json").json
    assert [(tag["tag"], tag["lang"], tag["posts"]) for tag in answer["tags"]] == [
        ("football", "en", 6),
        ("33miners", "en", 5),
        ("33mineros", "es", 4),
    ]
    assert [(c["cluster"], c["posts"], c["rank_before"]) for c in answer["clusters"]] == [
        ("33miners", 8, 2),
        ("football", 6, 1),
    ]
    assert [c["posts"] for c in cli("hashtags", mine, "--json", "--last", "1h").json["clusters"]] == [8, 0]


def test_tables_and_file(cli, mine, tmp_path):
    assert "#33miners #33mineros" in cli("hashtags", mine, "-o", "tags.csv").out
    rows = list(csv.DictReader((tmp_path / "tags.csv").read_text().splitlines()))
    assert (rows[2]["tag"], rows[2]["cluster"], rows[2]["translations"]) == ("33mineros", "33miners", "33miners")
    assert "4 posts before merging, 8 after" in cli("hashtags", mine, "--tag", "#33Mineros").out


def test_the_function_takes_a_frame_and_gives_the_commands_table(cli, mine, tmp_path):
    import pandas as pd

    frame = pd.DataFrame(map(json.loads, mine.read_text().splitlines())).rename(columns={"text": "said"})
    trends = testbed_hashtags.hashtags(frame, columns={"text": "said"})
    cli("hashtags", mine, "-o", "tags.csv")
    written = pd.read_csv(tmp_path / "tags.csv", keep_default_na=False).to_dict("records")
    assert trends.to_frame().fillna("").to_dict("records") == written
    assert trends.tag("#33Mineros")["cluster_posts"] == 8
    assert list(testbed_hashtags.hashtags([{"text": "no tag"}]).to_frame()) == list(written[0])


def test_mistakes(cli, mine, write):
    before, untimed = mine.read_text(), write("untimed.csv", "text,lang\n#a,en\n")
    for arguments, message in (
        ([mine, "--tag", "33minero"], "Close: #33mineros"),
        ([mine, "-o", mine], "is one of the inputs"),
        ([mine, "--translator", "{name='joint', time=2}"], "time"),
        ([untimed, "--last", "1h"], "needs posts that have a time"),
    ):
        finished = cli("hashtags", *arguments)
        assert (finished.status, message in finished.err) == (2, True), finished.err
    assert mine.read_text() == before
    assert "no hashtag is in 3 or more posts" in cli("hashtags", untimed).err


def test_languages_come_from_an_identifier_where_posts_have_none(cli, write):
    texts = ["the miners are finally safe and with their families #a", "los mineros están con sus familias #b"]
    posts = write("posts.jsonl", lines({"text": text} for text in texts * 3))
    answer = cli("hashtags", posts, "--json", "--identifier", "py3langid").json
    assert [tag["lang"] for tag in answer["tags"]] == ["en", "es"]


def test_a_translator_that_returns_too_little_is_named():
    from testbed_hashtags.translator import Grouping, Translator

    class Short(Translator):
        def group(self, stream, seed):
            return Grouping(np.zeros(1, int), stream.tagged @ stream.tagged.T)

    with pytest.raises(testbed.PluginError, match=r"Short must give a whole number"):
        Short().checked_group(load(posts=FIVE).stream)
