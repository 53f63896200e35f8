"""`testbed kl`, `testbed republished`, and the experiment."""

import csv
import io
import json
import math
import random

import pandas as pd
import pytest

import testbed
from testbed.formats import read_table
from testbed_reuse import copies, republished


def test_kl_check_values(cli, data):
    first, second = data / "kl" / "first.txt", data / "kl" / "second.txt"
    assert cli("kl", first, second).out == cli("kl", second, first).out == "13.0191274001\n"
    assert cli("kl", first, second, "--one-sided").out == "6.52185430964\n"
    assert cli("kl", second, first, "--one-sided").out == "6.51142363095\n"


def test_kl_worked_example(cli, write):
    first, second = write("a.txt", "Café hen"), write("b.txt", "\ufeffcafe\u0301, and CAFÉ")
    pairs = [(0.5, 1 - 0.0005), (0.5, 0.0005)]
    expected = sum((p - q) * math.log(p / q) for p, q in pairs)
    assert cli("kl", first, second, "--json").json["divergence"] == pytest.approx(expected)
    assert cli("kl", first, first).out == "0\n"


def test_an_empty_text_has_no_divergence(cli, write):
    done = cli("kl", write("a.txt", "red fox"), write("b.txt", "to be"))
    assert done.status == 2
    assert "b.txt" in done.err
    assert "no divergence" in done.err


def prose(seed, length):
    draw = random.Random(seed)
    return [f"w{draw.randrange(5000)}" for _ in range(length)]


@pytest.fixture
def find(cli, write):
    def call(articles, posts, *more):
        files = [
            write(name, "\n".join(json.dumps({"id": key, "text": " ".join(words)}) for key, words in texts.items()))
            for name, texts in (("articles.jsonl", articles), ("posts.jsonl", posts))
        ]
        found = cli("republished", *files, "--json", *more).json["articles"]
        return {article["id"]: {copy["id"]: copy for copy in article["copies"]} for article in found}

    return call


STORY, OTHER = prose(1, 400), prose(2, 400)


def korean(seed, length):
    draw = random.Random(seed)
    return ["".join(chr(0xAC00 + draw.randrange(400)) for _ in range(5)) for _ in range(length)]


def test_a_korean_word_is_one_word_however_many_ngrams_it_has():
    story, other = korean(1, 200), korean(2, 200)
    scattered = [word for at in range(0, 200, 4) for word in (story[at], *other[at : at + 3])]
    posts = {"same words": " ".join(scattered), "copy": " ".join(other[:50] + story[20:80])}
    found = republished({"a": " ".join(story)}, posts, threshold=0.01).articles[0]["copies"]
    assert [(copy["id"], copy["words"]) for copy in found] == [("copy", 60)]


def test_thai_is_cut_into_words_and_shown_as_written():
    story = "วันนี้ฝนตกหนักที่กรุงเทพ น้ำท่วมถนนหลายสายตั้งแต่เช้า เจ้าหน้าที่ปิดสะพานเก่าข้ามแม่น้ำ"
    posts = {"copy": f"ข่าวด่วน: {story}", "other": "วันนี้อากาศดี เจ้าหน้าที่เปิดสวนใหม่ที่เชียงใหม่ตั้งแต่เช้า"}
    (copy,) = republished({"a": story}, posts).articles[0]["copies"]
    assert (copy["id"], copy["share"], copy["passages"][0]["post"]) == ("copy", 1, story)


def test_other_paragraphs_of_thai_are_no_copies(data):
    texts = read_table(next((data / "xquad/th").glob("docs*"))).text("text").to_pylist()
    posts = {f"p{number}": text for number, text in enumerate(texts)}
    for number in range(0, len(texts), 40):
        assert list(republished({"a": texts[number]}, posts).to_run()["a"]) == [f"p{number}"]


def test_copies_their_scores_and_their_passages(find, monkeypatch):
    monkeypatch.setattr(copies, "_BYTES_AT_ONCE", 3000)
    edited = ["edit" if at % 10 == 5 else word.upper() + "," for at, word in enumerate(STORY[100:200])]
    posts = {
        "quote": prose(3, 200) + STORY[:30],
        "empty": [],
        "whole": STORY,
        "edited": prose(4, 300) + edited + prose(5, 300),
        "two parts": STORY[300:340] + prose(6, 100) + STORY[:35],
        "shuffled": random.Random(0).sample(STORY, 400),
    }
    found = find({"story": STORY, "other": OTHER, "blank": []}, posts)
    assert found["other"] == found["blank"] == {}
    assert [(post, copy["words"]) for post, copy in found["story"].items()] == [
        ("whole", 400),
        ("edited", 90),
        ("two parts", 75),
    ]
    assert (found["story"]["edited"]["score"], found["story"]["edited"]["share"]) == (90 / 140, 90 / 400)
    assert found["story"]["edited"]["passages"] == [{"article": " ".join(STORY[100:200]), "post": " ".join(edited)}]
    passages = [passage["post"].split() for passage in found["story"]["two parts"]["passages"]]
    assert passages == [STORY[300:340], STORY[:35]]
    assert "quote" in find({"story": STORY}, posts, "--threshold", "0.3")["story"]


def test_a_score_does_not_fall_with_the_number_of_copies(find):
    found = find(
        {"story": STORY, "other": OTHER}, {"one": OTHER[:80], **{f"p{n}": STORY[:80] for n in range(200)}}, "--no-fold"
    )
    assert [copy["score"] for copy in found["story"].values()] == [found["other"]["one"]["score"]] * 200


def test_boilerplate_is_no_copy_but_versions_of_a_story_keep_theirs(find):
    footer = prose(7, 120)
    articles = {"story": STORY + footer, "update": prose(8, 300) + STORY + footer, "other": OTHER + footer}
    found = find(articles, {"footer": prose(9, 100) + footer, "copy": STORY[:100]})
    assert {name: list(posts) for name, posts in found.items()} == {"story": ["copy"], "update": ["copy"], "other": []}


def test_short_and_repetitive_articles(find):
    found = find({"brief": STORY[:20], "chant": ["la"] * 20_000}, {"p": OTHER + STORY[:20], "q": ["la"] * 20_000})
    assert list(found["brief"]) == ["p"]
    assert "p" not in found["chant"]
    assert find({"word": ["fox"]}, {"none": []}) == {"word": {}}


def test_chinese_is_counted_by_the_character(find):
    story = "".join(chr(0x4E00 + int(word[1:])) + "，" * (at % 9 == 4) for at, word in enumerate(STORY))
    found = find({"story": [story]}, {"copy": [story[:200]], "quote": [story[:20]]})["story"]
    assert {post: copy["passages"][0]["post"] for post, copy in found.items()} == {"copy": story[:200]}


@pytest.mark.parametrize("marks", ['""', "“”", "„“", "«»", "‘’", ("« ", " »"), ('" ', ' "')])
@pytest.mark.parametrize("length", [10, 300])
def test_a_shared_quotation_is_no_copy(find, marks, length):
    speech = ["said", marks[0] + " ".join(prose(10, 60)) + "." + marks[1]]
    report = STORY[:length] + speech + STORY[-length:]
    found = find({"report": report}, {"rival": OTHER[:length] + speech + OTHER[-length:], "reprint": STORY[:99]})
    assert list(found["report"]) == ["reprint"] * (length > 99)


def test_quoted_words_do_not_count_in_a_copy(find):
    speech = ["“" + " ".join(prose(10, 20)), "\n“" + " ".join(prose(11, 20)) + "”"]  # of two paragraphs
    article = STORY[:200] + speech + STORY[200:]
    copy = find({"a": article}, {"p": OTHER + article[160:242]})["a"]["p"]
    assert (copy["words"], copy["quoted"], copy["score"]) == (120, 40, 80 / 130)
    assert list(find({"a": STORY[:200]}, {"whole": ["“" + " ".join(STORY[:200]) + "”"]})["a"]) == ["whole"]


def test_no_article_is_its_own_copy(write):
    texts = [" ".join(words) for words in (STORY, OTHER, prose(3, 300) + STORY[:80], OTHER)]
    path = write("a.csv", "\n".join(["text", *texts]))
    for articles, posts in (path, path), ({"text": texts}, {"text": texts}):
        found = republished(articles, posts).to_run()
        assert {name: list(found[name]) for name in found} == {"1": ["3"], "2": ["4"], "3": ["1"], "4": ["2"]}
    assert list(republished({"text": texts[:1]}, {"text": texts[:2]}).to_run()["1"]) == ["1"]  # only numbered alike
    story, _ = write("news/story.txt", texts[0]), write("news/other.txt", texts[1])
    assert republished(story, story.parent).rows() == []
    daily = pd.DataFrame({"id": ["mon", "tue"], "title": "Briefing", "text": texts[:2]})
    assert republished(daily[:1], daily).rows() == []


def test_sources_dates_repeats_and_the_window(cli, write):
    text = " ".join(STORY)
    articles = pd.DataFrame([{"id": "a", "text": text, "date": "2020-03-01"}])
    rows = [
        ("late", text, "Herald", "2020-03-09"),
        ("first", text, "Post", "2020-03-02"),
        ("old", text, "", "2019-01-01"),
    ]
    posts = pd.DataFrame(rows, columns=["id", "text", "source", "published"])
    frame = republished(articles, posts, window="2w").to_frame()
    assert frame[["post", "source", "date", "repeats"]].values.tolist() == [["first", "Post", "2020-03-02", 1]]
    files = write("a.csv", articles.to_csv(index=False)), write("p.csv", posts.to_csv(index=False))
    assert "Repeated in late (Herald, 2020-03-09)" in cli("republished", *files).out
    run = write("a.run", cli("republished", *files, "--window", "1d", "--trec").out)
    assert list(testbed.formats.read_run(run)["a"]) == ["first"]


def test_text_files_tables_and_every_output(cli, write):
    story = write("my story.txt", "A title\n\n" + " ".join(STORY))
    write("blogs/one.txt", " ".join(STORY[:99]))
    write("blogs/two.txt", " ".join(OTHER))
    assert cli("republished", story, "blogs", "--json").json["articles"][0]["copies"][0]["id"] == "one"
    posts = write("posts.csv", f"Link;Said\n=1+1;{' '.join(STORY[:60])} \x1b[2J {' '.join(STORY[60:63])}\n")
    arguments = "republished", story, posts, "--column", "text=said", "--column", "id=link"
    (row,) = csv.DictReader(io.StringIO(cli(*arguments, "--csv").out))
    assert (row["article"], row["post"], row["words"]) == ("my story", "'=1+1", "63")
    shown = cli(*arguments).out
    assert all(part in shown for part in ("Copies of my story", STORY[0], STORY[62], "[2J"))
    assert "\x1b" not in shown
    assert cli(*arguments, "--threshold", "50").status == 2


def test_the_default_threshold_on_planted_copies(cli, data):
    folder = data / "republished"
    articles = cli("republished", folder / "topics.jsonl.gz", folder / "docs.jsonl.gz", "--json").json["articles"]
    found = {(article["id"], copy["id"]) for article in articles for copy in article["copies"]}
    planted = {tuple(line.split()[::2]) for line in (folder / "qrels.txt").read_text().splitlines()}
    assert len(found & planted) >= 0.9 * max(len(found), len(planted))


@pytest.mark.parametrize(("collection", "target"), [("republished", 0.995), ("text-reuse", 0.73)])
def test_the_experiment_reaches_its_targets(cli, root, data, collection, target):
    systems = cli("run", root / "experiments" / "republished.toml", "--data", data / collection, "--json").json[
        "systems"
    ]
    scores = {name: system["scores"]["AP"] for name, system in systems.items()}
    assert scores["recommended"] >= target
    assert min(scores.values()) >= 0.9 * scores["multinomial"]
