"""Posts, and tweets as Twitter writes them."""

import json

import pytest

from testbed import InputError
from testbed.formats import read_documents, read_posts

ID, PARENT = "570306133677760513", "570306133677760001"
LINKS = {"urls": [{"url": "https://t.co/x", "expanded_url": "https://example.org/a"}]}
TEXT = "Fox &amp; hen #Dens https://t.co/x"
V1 = {
    "created_at": "Tue Feb 24 19:35:00 +0000 2015",
    "id": float(ID),
    "id_str": ID,
    "text": "Fox &amp; h…",
    "extended_tweet": {"full_text": TEXT, "entities": LINKS},
    "in_reply_to_status_id_str": PARENT,
    "user": {"id": 7, "screen_name": "ann", "location": "Oslo", "followers_count": 12},
    "coordinates": {"type": "Point", "coordinates": [10.75, 59.9]},
    "retweet_count": 0,
    "lang": "en",
}
V2 = {
    "id": ID,
    "text": TEXT,
    "created_at": "2015-02-24T19:35:00.000Z",
    "author_id": "7",
    "entities": LINKS,
    "referenced_tweets": [{"type": "replied_to", "id": PARENT}],
    "geo": {"coordinates": {"type": "Point", "coordinates": [10.75, 59.9]}},
    "public_metrics": {"retweet_count": 0},
    "lang": "en",
}
USER = {"id": "7", "username": "ann", "location": "Oslo", "public_metrics": {"followers_count": 12}}
ARCHIVED = {key: V1[key] for key in ("created_at", "id_str", "in_reply_to_status_id_str", "lang")}
ARCHIVED |= {"full_text": TEXT, "entities": LINKS, "retweet_count": "0"}
FILES = {
    "v1.1 stream": f'{{"delete": {{"status": {{"id": 1}}}}}}\n{json.dumps(V1)}\n',
    "v1.1 timeline": json.dumps([V1], indent=1),
    "v1.1 search": json.dumps({"statuses": [V1], "search_metadata": {}}),
    "v2 pages": json.dumps({"data": [V2], "includes": {"users": [USER]}}) + '\n{"meta": {"result_count": 0}}',
    "v2 lookup": json.dumps({"data": V2, "includes": {"users": [USER]}}, indent=1),
    "v2 flattened": json.dumps(V2 | {"author": USER}),
    "archive": "window.YTD.tweets.part0 = " + json.dumps([{"tweet": ARCHIVED}], indent=2),
}


@pytest.mark.parametrize("form", FILES)
def test_tweets(form, write):
    posts = read_posts(path := write("tweets", FILES[form]))
    assert posts.ids.to_pylist() == read_documents(path)["id"].to_pylist() == [ID]
    assert posts.text("text").to_pylist() == ["Fox & hen #Dens https://t.co/x"]
    assert (posts.times().tolist(), posts.numbers("reposts").tolist()) == ([1424806500], [0])
    assert (posts.text("reply_to").to_pylist(), posts.links().to_pylist()) == ([PARENT], [["https://example.org/a"]])
    if form != "archive":
        assert [posts.text(name)[0].as_py() for name in ("author", "profile_location")] == ["ann", "Oslo"]
        assert [posts.numbers(name)[0] for name in ("lat", "lon", "followers")] == [59.9, 10.75, 12]


def test_a_retweet_gets_the_whole_text():
    posts = read_posts([{"id_str": "2", "text": "RT @ann: Fox &amp; h…", "retweeted_status": V1}])
    assert posts.text("text").to_pylist() == ["RT @ann: Fox & hen #Dens https://t.co/x"]
    assert posts.text("repost_of").to_pylist() == [ID]


def test_half_an_emoji(write):
    assert read_posts(write("a", '{"text": "cut \\ud83d"}')).text("text").to_pylist() == ["cut \ufffd"]


def test_usual_names_and_the_users_own(write):
    path = write("a", "Tweet ID,User Name,Created At,Tweet,posted,mood\n1,ann,1970-01-01 01:00,hi,60,good\n")
    posts = read_posts(path, timezone="+01:00")
    assert (posts.columns, posts.times().tolist()) == (["id", "author", "time", "text", "posted", "mood"], [0])
    assert read_posts(path, rename={"time": "posted"}).times().tolist() == [60]


def test_ids_and_replies():
    assert read_posts({"text": ["a", "b"]}).ids.to_pylist() == ["1", "2"]
    replies = read_posts({"reply_to": ["12.0", "NA", "-1", None, "a"]}, need=()).text("reply_to")
    assert replies.to_pylist() == ["12", "", "", "", "a"]
    for ids, message in [
        ([1, 1], "row 2: the id '1' is also in row 1"),
        (["5.70306E+17"], "rounded"),
        ([5.7e17], "digits"),
    ]:
        with pytest.raises(InputError, match=message):
            _ = read_posts({"id": ids}, need=()).ids


def test_hashtags_mentions_and_links():
    texts = [
        "#Fox,#33mineros #1 a#b &#39; ＃हिन्दी",
        "",
        "(@Ann) me@example.org http://a.be/#c/@d. www.e.org",
        "#fox #fox",
    ]
    posts = read_posts({"text": texts, "urls": [None, "http://given", None, None]})
    assert posts.hashtags().to_pylist() == [["fox", "33mineros", "हिन्दी"], [], [], ["fox", "fox"]]
    assert posts.mentions().to_pylist() == [[], [], ["ann"], []]
    assert posts.links().to_pylist() == [[], ["http://given"], ["http://a.be/#c/@d", "www.e.org"], []]


def test_public_posts(data):
    assert len(read_posts(data / "airline" / "posts.csv", need=("text", "time", "lat")).ids) == 14485
