"""Posts as each platform writes them, and the hashtags, mentions and links in them."""

import json

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from testbed import InputError
from testbed.formats import read_documents, read_posts
from testbed.formats.posts.platforms import flattened

ISO, UNIX = "2024-12-24T02:34:57Z", 1735007697
URL = "https://example.org/a-long-address"
AT = "at://did:plc:a/app.bsky.feed.post/"
SKEET = {
    "createdAt": ISO,
    "text": "é @bo.example.org rain & #wet-cats",
    "langs": ["en"],
    "reply": {"parent": {"uri": AT + "a0"}},
    "embed": {"external": {"uri": URL}},
    "facets": [
        {"index": {"byteStart": 3, "byteEnd": 18}, "features": [{"did": "did:plc:b"}]},
        {"features": [{"tag": "Wet-cats"}]},
    ],
}
COMMIT = {"operation": "create", "collection": "app.bsky.feed.post", "rkey": "a1", "record": SKEET}
EVENT = {"did": "did:plc:a", "time_us": UNIX * 10**6 + 9, "kind": "commit", "commit": COMMIT}
LIKE = EVENT | {"commit": COMMIT | {"collection": "app.bsky.feed.like", "record": {"createdAt": ISO}}}
VIEW = {"uri": AT + "a1", "author": {"did": "did:plc:a", "handle": "ann.example.org"}, "record": SKEET}
TAG = '<a href="https://example.org/tags/cats" class="mention hashtag">#<span>cats</span></a>'
HTML = (
    f'<p><a href="https://b.org/@bo" class="u-url mention">@<span>bo</span></a> rain &amp;<br />{TAG}</p><p><a href='
    f'"{URL}"><span class="invisible">https://</span>example.org/a<span class="invisible">-long-address</span></a></p>'
)
STATUS = {"id": "2", "created_at": ISO, "content": HTML, "account": {"acct": "ann"}, "in_reply_to_id": "1"}
STATUS |= {"mentions": [{"acct": "bo@b.org"}], "spoiler_text": "", "reblog": None}
NOTE = {"id": "https://a.org/2", "published": ISO, "content": HTML, "inReplyTo": "https://a.org/1"}
NOTE |= {"tag": [{"type": "Mention", "name": "@bo@b.org"}]}
CREATE = {"type": "Create", "actor": "https://a.org/users/ann", "published": ISO, "object": NOTE}
COMMENT = {"id": "c", "author": "ann", "created_utc": UNIX, "subreddit": "pets", "parent_id": "t3_s", "replies": ""}
COMMENT |= {"body": f"@bo rain &amp; #cats [see]({URL})"}
MESSAGE = {"id": 2, "type": "message", "date": "2024-12-24T03:34:57", "date_unixtime": str(UNIX), "from": "ann"}
MESSAGE |= {"reply_to_message_id": 1, "text": ["@bo rain & ", {"type": "text_link", "text": "#cats", "href": URL}]}
CHAT = {"name": "Pets", "type": "public_supergroup", "id": 7, "messages": [MESSAGE | {"type": "service"}, MESSAGE]}
TWARC = (
    "id,referenced_tweets.replied_to.id,created_at,text,author.username,entities.urls,geo.coordinates.coordinates\n"
    f'2,1,{ISO},@bo rain &amp;\\n#cats,ann,"[""{URL}""]","[10.75, 59.9]"\n'
)


def lines(*records):
    return "\n".join(map(json.dumps, records))


def listing(kind, *things):
    return {"kind": "Listing", "data": {"children": [{"kind": kind, "data": thing} for thing in things]}}


# The id, the author, the post replied to, the text, its hashtag and its mention.
STREAMED = AT + "a1", "did:plc:a", AT + "a0", SKEET["text"], "wet-cats", "did:plc:b"
VIEWED = AT + "a1", "ann.example.org", AT + "a0", SKEET["text"], "wet-cats", "bo.example.org"
TOOT = "2", "ann", "1", f"@bo rain &\n#cats\n{URL}", "cats", "bo@b.org"
REDDIT = "c", "ann", "s", f"@bo rain & #cats [see]({URL})", "cats", "bo"
TELEGRAM = "7/2", "ann", "7/1", "@bo rain & #cats", "cats", "bo"
FILES = {
    "jetstream": (lines({"did": "d", "time_us": 1, "kind": "identity"}, LIKE, EVENT), STREAMED),
    "repository": (lines({"records": [{"uri": AT + "a1", "value": SKEET}]}), STREAMED),
    "feed": (lines({"feed": [{"post": VIEW}], "cursor": "c"}, {"feed": []}), VIEWED),
    "search": (lines({"posts": [VIEW]}, VIEW), VIEWED),
    "thread": (lines({"thread": {"post": VIEW, "parent": {"notFound": True}, "replies": []}}), VIEWED),
    "timeline": (json.dumps([STATUS], indent=1), TOOT),
    "events": (lines({"event": "delete", "payload": "9"}, {"event": "update", "payload": lines(STATUS)}), TOOT),
    "context": (lines({"ancestors": [], "descendants": [STATUS]}), TOOT),
    "outbox": (
        lines({"orderedItems": [CREATE | {"type": "Announce", "object": "https://c.org/3"}, CREATE]}),
        ("https://a.org/2", "ann@a.org", "https://a.org/1", *TOOT[3:]),
    ),
    "listing": (json.dumps([listing("more", {"children": ["x"]}), listing("t1", COMMENT)]), REDDIT),
    "dump": (lines(COMMENT), REDDIT),
    "table of comments": (pd.DataFrame([COMMENT]).to_csv(index=False), REDDIT),
    "chat": (json.dumps(CHAT, indent=1), TELEGRAM),
    "account": (json.dumps({"about": "", "chats": {"list": [CHAT]}}, indent=1), TELEGRAM),
    "twarc": (TWARC, ("2", "ann", "1", "@bo rain &\n#cats", "cats", "bo")),
}


def column(posts, name):
    return posts.text(name).to_pylist()


@pytest.mark.parametrize("form", FILES)
def test_every_form(form, write):
    content, (own, author, parent, text, hashtag, mention) = FILES[form]
    posts = read_posts(path := write("posts", content))
    found = [column(posts, name) for name in ("id", "author", "reply_to", "text")]
    assert (found, posts.times().tolist()) == ([[own], [author], [parent], [text]], [UNIX])
    found = [lists.to_pylist() for lists in (posts.hashtags(), posts.mentions(), posts.links())]
    assert found == [[[hashtag]], [[mention]], [[URL]]]
    assert read_documents(path).select(["id", "text"]).to_pylist() == [{"id": own, "text": text}]


def test_posts_of_several_platforms_are_searched(cli, write):
    for form in ("jetstream", "outbox", "dump", "chat", "twarc"):
        write(f"all/{form}", FILES[form][0])
    out = cli("search", "all", write("topics.tsv", "1\train\n")).out
    assert all(own in out for own in (AT + "a1", "https://a.org/2", "7/2"))


@pytest.mark.parametrize("content", [lines({"content": f"<p>my cat {TAG}</p>"}), f"content\n<p>my cat {TAG}</p>\n"])
def test_a_status_with_only_its_content(content, write):
    posts = read_posts(write("a", content))
    assert (column(posts, "text"), posts.hashtags().to_pylist()) == (["my cat #cats"], [["cats"]])
    assert posts.links().to_pylist() == [[]]


@pytest.mark.parametrize("frame", [pd.DataFrame, pd.json_normalize])
def test_a_frame_of_statuses_with_a_boost(frame):
    boost = STATUS | {"id": "3", "content": "", "account": {"acct": "cy"}, "reblog": STATUS | {"spoiler_text": "CW"}}
    posts = read_posts(frame([STATUS, boost]))
    assert (column(posts, "author"), column(posts, "repost_of")) == (["ann", "cy"], ["", "2"])
    assert column(posts, "text") == [TOOT[3], f"CW\n{TOOT[3]}"]


def test_reposts_in_a_feed_and_in_flattened_twarc():
    reason = {"by": {"did": "did:plc:c", "handle": "cy"}, "indexedAt": ISO}
    posts = read_posts([{"feed": [{"post": VIEW}, {"post": VIEW, "reason": reason}]}])
    assert (column(posts, "author"), column(posts, "repost_of")) == (["ann.example.org", "cy"], ["", AT + "a1"])
    retweet = {"id": "2", "text": "RT @a: f…", "referenced_tweets": [{"type": "retweeted", "id": "1", "text": "fox"}]}
    assert column(read_posts([retweet]), "text") == ["RT @a: fox"]


def test_reddit_titles_replies_and_deletions():
    gone = COMMENT | {"id": "d", "author": "[deleted]", "body": "[removed]", "parent_id": "t1_c"}
    link = {"id": "s", "title": "Cats &amp; rain", "selftext": "", "url": URL, "author": "bo"}
    posts = read_posts([listing("t3", link), listing("t1", COMMENT | {"replies": listing("t1", gone)})])
    assert (column(posts, "text")[::2], column(posts, "author")) == (["Cats & rain", ""], ["bo", "ann", ""])
    assert (column(posts, "reply_to"), posts.links().to_pylist()[0]) == (["", "s", "c"], [URL])


def test_a_title_is_text_unless_it_heads_many(write):
    path = write("a.csv", "title,body\nApproved,\nDoses,two\nThread,yes\nThread,no\n")
    assert column(read_posts(path), "text") == ["Approved", "Doses\ntwo", "yes", "no"]
    assert column(read_posts(read_posts(path).data), "text") == ["Approved", "Doses\ntwo", "yes", "no"]
    assert column(read_posts(path, rename={"text": "body"}), "text") == ["", "two", "yes", "no"]
    assert column(read_posts({"title": ["Alone"]}), "text") == ["Alone"]


def test_telegram_senders_of_one_name_stay_apart():
    messages = [MESSAGE | {"id": own, "from_id": f"user{own}"} for own in (1, 2)]
    assert column(read_posts([CHAT | {"messages": messages}]), "author") == ["ann (user1)", "ann (user2)"]


def test_a_bare_tweet():
    tweet = {"id": "1", "text": "a &amp; b", "geo": {"coordinates": {"type": "Point", "coordinates": [10.75, 59.9]}}}
    posts = read_posts([tweet])
    assert (column(posts, "text"), posts.numbers("lat")[0], posts.numbers("lon")[0]) == (["a & b"], 59.9, 10.75)


@pytest.mark.parametrize(
    "versions",
    [
        [
            {"id": ids[-1], "text": text, "edit_history_tweet_ids": ids}
            for ids, text in ((["1"], "a"), (["1", "2"], "new"))
        ],
        [STATUS, STATUS | {"content": "<p>new</p>", "edited_at": ISO}],
        [EVENT, EVENT | {"time_us": UNIX * 10**6 + 99, "commit": COMMIT | {"record": SKEET | {"text": "new"}}}],
        [COMMENT | {"edited": False}, COMMENT | {"body": "new", "edited": UNIX}],
        [MESSAGE, MESSAGE | {"text": "new", "edited_unixtime": str(UNIX)}],
    ],
)
def test_only_the_latest_version_is_kept(versions, write):
    old, new = write("old", lines(versions[0])), write("new", lines(versions[1], versions[1]))
    for files in [old, new], [new, old]:
        assert column(read_posts(files), "text") == read_documents(files)["text"].to_pylist() == ["new"]


def test_nested_paths(write):
    records = [{"post": {"Body": f"hi {n}", "by": [{"name": "ann"}]}, "n": n} for n in range(2000)]
    rename = {"text": "post.body", "author": "post.by.0.name"}
    cells = pd.DataFrame({"post": [json.dumps(record["post"]) for record in records]}).to_csv(index=False)
    for source in (
        records,
        write("a.jsonl", lines(*records)),
        write("a.csv", cells),
        pd.json_normalize(records, max_level=0),
    ):
        posts = read_posts(source, rename=rename)
        assert (column(posts, "text")[7], column(posts, "author")[7]) == ("hi 7", "ann")
    assert column(read_posts(write("b", lines(VIEW)), rename={"author": "author.did"}), "author") == ["did:plc:a"]
    with pytest.raises(InputError, match=r"no column 'post\.nothing'"):
        read_posts(records, rename={"text": "post.nothing"})


@pytest.mark.parametrize(
    ("content", "count"),
    [
        ("id,text\n1,a\nTotal,\n", 1),
        ("id,text\n1,a\nTOTAL:,1\n", 1),
        ("text,likes\na,\nTotal,1\n", 1),
        ("id,text\n1,a\n2,Total\n", 2),
        ("text,author\na,bo\nTotal,ann\n", 2),
    ],
)
def test_a_last_row_of_totals(content, count, write):
    assert len(read_posts(write("a.csv", content))) == count


@pytest.mark.parametrize(
    ("text", "hashtags", "mentions", "links"),
    [
        ("#בית־ספר #il·lusió #ไม่เอา #1st #1 #_ #️⃣", ["בית־ספר", "il·lusió", "ไม่เอา", "1st"], [], []),
        ("#İzmir #izmir ＃ＩＺＭＩＲ ❤️#izmir", ["izmir"] * 4, [], []),
        ("https://t.co/abc123これ#タグ", [], [], ["https://t.co/abc123"]),
        ("https://t.co/abc123-x #タグ #a#b", ["タグ"], [], ["https://t.co/abc123"]),
        ("@_@ f!@k a@b.com @josé RT@Ann: .@bo's", [], ["ann", "bo"], []),
        ("@ann@example.org @bo.bsky.social", [], ["ann@example.org", "bo.bsky.social"], []),
        ("(http://a.org/Fox_(film)). http://a.orgです", [], [], ["http://a.org/Fox_(film)", "http://a.org"]),
        ("a.com, bit.ly/x?y=1! no.es so...what http://t…", [], [], ["a.com", "bit.ly/x?y=1"]),
    ],
)
def test_entities(text, hashtags, mentions, links):
    posts = read_posts({"text": [text]})
    found = [lists.to_pylist()[0] for lists in (posts.hashtags(), posts.mentions(), posts.links())]
    assert found == [hashtags, mentions, links]


def damaged(value):
    junk = st.sampled_from([None, "", "x", 1, [], {}, [[]], [{}], ["x"], {"x": 1}])
    if isinstance(value, dict):
        return st.fixed_dictionaries({key: st.just(own) | damaged(own) | junk for key, own in value.items()})
    return st.tuples(*map(damaged, value)).map(list) if isinstance(value, list) else st.just(value)


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.one_of(*map(damaged, [EVENT, {"feed": [{"post": VIEW}]}, STATUS, CREATE, listing("t1", COMMENT), CHAT])))
def test_a_record_of_any_shape_is_read(record):
    assert all(isinstance(post, dict) for post in flattened(record, ["a.b"]))
