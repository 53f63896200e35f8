import csv
import io
import json

import pandas as pd
import pytest

import testbed
import testbed_linking

TITLE = "Meteor explodes over Chelyabinsk"
BODY = 'A meteor exploded on Friday, officials said. "The blast shattered our windows," said a teacher in Chelyabinsk.'
POSTS = """id,text,time
1,Meteor blast shattered windows http://t.co/x,2013-02-16
2,I love my cat,2013-02-16
3,My teacher said we get pizza for lunch on Friday,2013-02-16
4,#ChelyabinskMeteor video,2013-02-16
5,Meteor,2013-02-16
6,Bakers strike over flour prices,2013-02-16
"""


def linked(finished):
    return {article["id"]: {post["id"] for post in article["posts"]} for article in finished.json["articles"]}


@pytest.fixture
def posts(write):
    return write("posts.csv", POSTS)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("1.txt", f"{TITLE}\n\n{BODY}\n"),
        ("1.md", f"# {TITLE}\r\n{BODY}"),
        ("a.json", json.dumps({"headline": TITLE, "content": BODY}, indent=1)),
        ("a.jsonl", json.dumps({"id": 1, "title": TITLE, "text": BODY, "time": "2013-02-15"})),
        ("a.txt", f"Title;Body\n{TITLE};{BODY}\n"),
        ("a.tsv", f"1\t{TITLE}. {BODY}\n"),
    ],
)
def test_one_article_gets_only_the_posts_about_it(cli, write, posts, name, content):
    assert linked(cli("link", write(name, content), posts, "--json")) == {"1": {"1", "4"}}


def test_several_articles(cli, write, posts, tmp_path):
    write("news/meteor.txt", f"{TITLE}\n{BODY}")
    write("news/bread.txt", "Bakers go on strike\nThe price of flour has doubled since the spring.")
    write("news/chess.txt", "Chess final ends in a draw\nThe champion keeps her crown.")
    finished = cli("link", tmp_path / "news", posts, "--json")
    assert linked(finished) == {"meteor": {"1", "4"}, "bread": {"6"}, "chess": set()}
    assert "1 of 3 articles" in finished.err


def test_names_the_query_models(cli, write, posts):
    sources = [{"source": "twitter", "text": "a video"}, {"source": "blogs", "text": "what a blast"}]
    article = write("a.jsonl", json.dumps({"id": "a", "title": TITLE, "text": BODY, "linked": sources}))
    assert {
        post["id"]: post["found_by"] for post in cli("link", article, posts, "--json").json["articles"][0]["posts"]
    } == {
        "1": ["title", "body", "quotes", "linked:blogs"],
        "4": ["title", "body", "entities", "linked:twitter"],
    }


def test_posts_that_are_all_about_the_article_are_all_listed(cli, write):
    posts = write("posts.csv", "text\n" + "".join(f"Chelyabinsk meteor clip {number}\n" for number in range(30)))
    article = write("a.txt", f"{TITLE}\n{BODY}")
    assert len(linked(cli("link", article, posts, "--top", 50, "--json"))["a"]) == 30
    assert len(linked(cli("link", article, posts, "--json"))["a"]) == 10


def test_common_words_of_another_language_make_no_link(cli, write):
    article = write(
        "a.txt", "El terremoto de la costa de Chile\nLa gente de la ciudad dice que el terremoto fue largo."
    )
    posts = write("posts.csv", "id,text\n1,Terremoto en Chile\n2,El perro de la vecina que ladra\n")
    assert linked(cli("link", article, posts, "--json")) == {"a": {"1"}}


def test_no_shared_word(cli, write, posts):
    assert linked(cli("link", write("a.txt", "Chess final"), posts, "--json")) == {"a": set()}


def test_text_stays_text(cli, write):
    article, posts = write("a.txt", f"{TITLE}\x1b[2J\n{BODY}"), write("p.csv", "text\n=Chelyabinsk meteor \x1b[2J\n")
    table = cli("link", article, posts).out
    assert "Chelyabinsk meteor" in table
    assert "\x1b" not in table
    (row,) = csv.DictReader(io.StringIO(cli("link", article, posts, "--csv").out))
    assert (row["article"], row["rank"], row["text"][:2]) == ("a", "1", "'=")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", "\n", "it has no text"),
        ("a.csv", "id,title\n1,fox\n1,hen\n", "line 3"),
        ("a.csv", "id,colour\n1,red\n", "colour"),
    ],
)
def test_bad_articles(cli, write, posts, name, content, message):
    finished = cli("link", write(name, content), posts)
    assert finished.status == 2
    assert message in finished.err


def test_a_post_that_quotes_a_detail_is_listed(cli, write):
    posts = write("posts.csv", "id,text\n1,wow: the blast shattered our windows\n2,Windows update on Friday again\n")
    assert linked(cli("link", write("a.txt", f"{TITLE}\n{BODY}"), posts, "--json")) == {"a": {"1"}}


def test_a_japanese_post_that_repeats_a_sentence():
    sentence = "台風の影響で東海道新幹線は始発から運転を見合わせた。"
    body = f"大型の台風が本州に接近している。{sentence}気象庁は土砂災害に警戒するよう呼びかけている。"
    posts = {"text": [sentence, "今日のお昼はラーメンを食べました。", "明日は友達と映画を見に行く予定です"]}
    assert testbed_linking.link([{"title": "交通に乱れ", "text": body}], posts).to_frame()["post"].tolist() == ["1"]


NEWS = "Meteor blast shattered windows in Chelyabinsk on Friday morning, officials say"
ARTICLES = pd.DataFrame([{"id": "a", "title": TITLE, "text": BODY, "published": "2013-02-15", "outlet": "Wire"}])


def test_retweets_and_repeats_take_one_place():
    texts = [f"RT @ann: {NEWS[:60]}…", f"{NEWS} http://t.co/a", *[NEWS.upper()] * 200, "Chelyabinsk meteor video"]
    posts = pd.DataFrame({"text": texts, "author": "ann", "time": [1360900000 + row for row in range(len(texts))]})
    found = testbed_linking.link(ARTICLES, posts, top=2)
    frame = found.to_frame().set_index("post")
    assert frame["repeats"].to_dict() == {"2": 201, "203": 0}
    assert frame.loc["2", ["source", "date"]].tolist() == ["ann", "2013-02-15T03:46:41Z"]
    assert (found.articles[0]["source"], found.articles[0]["date"]) == ("Wire", "2013-02-15")
    assert len(found.to_run()["a"]) == 203
    assert testbed_linking.link(ARTICLES, posts, top=2, fold=False).to_frame()["repeats"].tolist() == [0, 0]


def test_a_window_around_each_articles_date():
    articles = pd.concat([ARTICLES, ARTICLES.assign(id="b", published="2013-02-18")])
    rows = [
        ("early", "Chelyabinsk meteor video", "2013-02-13 23:00"),
        ("last", "Chelyabinsk meteor", "2013-02-16 23:00"),
    ]
    rows += [
        ("again", "Chelyabinsk meteor", "2013-02-17 01:00"),
        ("late", "Chelyabinsk meteor film", "2014-01-01 00:00"),
    ]
    rows += [(f"n{n}", f"{NEWS} {n}", "2013-02-19 12:00") for n in range(1200)]  # better, and not near the first
    posts = pd.DataFrame(rows, columns=["id", "text", "time"])
    run = testbed_linking.link(articles, posts, window="1d", top=2000).to_run()
    assert (set(run["a"]), {post for post in run["b"] if post[0] != "n"}) == ({"last"}, {"again"})
    assert set(testbed_linking.link(articles, posts, window="2d").to_run()["a"]) == {"early", "last", "again"}
    with pytest.raises(testbed.InputError, match="a window needs dates"):
        testbed_linking.link(articles, posts.drop(columns="time"), window="1d")


def test_the_trec_run_is_scored(cli, write, posts):
    run = write("link.run", cli("link", write("a.txt", f"{TITLE}\n{BODY}"), posts, "--trec").out)
    assert testbed.evaluate(run, {"a": {"1": 1, "4": 1}}, ["AP"])["AP"] == 1


@pytest.mark.parametrize(("time", "status"), [("2013-02-15", 2), ("2013-02-17", 0)])
def test_a_time_that_hides_most_relevant_posts_is_an_error(cli, write, posts, time, status):
    write("topics.jsonl", json.dumps({"id": "a", "title": TITLE, "time": time}))
    write("qrels.txt", "a 0 1 1\na 0 4 1\na 0 gone 1\na 0 2 0\n")
    data = '[data]\ndocs = "posts.csv"\ntopics = "topics.jsonl"\nqrels = "qrels.txt"\n'
    finished = cli("run", write("cut.toml", f'{data}[systems.bm25]\nranker = "bm25"\n'))
    assert (finished.status, "hides 2 of the 2 relevant" in finished.err) == (status, bool(status))
