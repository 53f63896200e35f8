import csv
import io
from collections import Counter

import pytest
from statsmodels.stats.proportion import proportion_confint

GERMAN, ITALIAN = "wir gehen morgen zusammen ins Kino", "domani andiamo tutti insieme al mare"


def rows(finished):
    assert finished.status == 0, finished.err
    return list(csv.DictReader(io.StringIO(finished.out)))


def test_language_labels_a_file_and_ignores_its_labels(cli, posts_file):
    posts = [{"text": text, "author": "a", "lang": "fr"} for text in (GERMAN, "hotel", ITALIAN, "🙂 #kino")]
    found = rows(cli("language", posts_file(posts)))
    assert [(row["id"], row["lang"]) for row in found] == [("p0", "de"), ("p1", "de"), ("p2", "it"), ("p3", "und")]
    assert float(found[0]["confidence"]) > 0.99 > float(found[1]["confidence"]) > float(found[3]["confidence"])
    assert rows(cli("language", posts_file(posts), "--prior", "none"))[1]["lang"] == "und"


def test_language_options(cli, write):
    posts = write("posts.csv", f"Nr;Bericht\n007;=hotel {GERMAN}\n".encode("utf-16"))
    options = ["--column", "text=Bericht", "--column", "id=Nr", "--encoding", "utf-16", "--with-text"]
    (found,) = cli("language", posts, *options, "--languages", "DE", "--json").json
    assert found == {"id": "007", "lang": "de", "confidence": 1.0, "text": f"=hotel {GERMAN}"}
    assert not rows(cli("language", posts, *options))[0]["text"].startswith("=")


def test_language_trains_on_request(cli, posts_file):
    train = posts_file([{"text": "zzz zuz", "lang": "bee"}, {"text": "moo mooo", "lang": "cow"}], "train.jsonl")
    found = rows(cli("language", posts_file(["mooooo", "zuzz"]), "--identifier", "ngrams", "--train", train))
    assert [row["lang"] for row in found] == ["cow", "bee"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--combination", "learned"], "--train"),
        (["--prior", "moon"], "no language prior called 'moon'"),
        (["--min-confidence", "2"], "min_confidence"),
        (["--languages", "english"], "It has lists for"),
    ],
)
def test_language_mistakes(cli, posts_file, options, cause):
    finished = cli("language", posts_file([GERMAN]), *options)
    assert finished.status == 2
    assert cause in finished.err


def test_real_tweets_keep_their_many_languages(cli, data):
    counts = Counter(row["lang"] for row in rows(cli("language", data / "crisis" / "posts.jsonl.gz")))
    assert all(counts[language] > 50 for language in ("en", "es", "it", "tl", "pt", "fr", "ru", "ja"))
    assert counts["und"] < 0.04 * counts.total()
    assert counts["de"] + counts["nl"] < 0.005 * counts.total()


def test_usage_by_hand(cli, posts_file):
    texts = ["#a #b x", "@ana hi https://example.org/#top", "#c hi @bo", "mail me@example.org"]
    posts = [{"text": text, "lang": "EN"} for text in texts] + [{"text": GERMAN, "lang": ""}]
    found = cli("usage", posts_file(posts), "--json").json["languages"]
    assert {language: habits["posts"] for language, habits in found.items()} == {"en": 4, "de": 1}
    shares = {name: estimate["value"] for name, estimate in found["en"]["share"].items()}
    assert shares == {"hashtags": 0.5, "links": 0.25, "mentions": 0.5, "replies": 0.25}
    assert found["en"]["share"]["links"]["interval"] == pytest.approx(proportion_confint(1, 4, method="wilson"))
    # Counts 2, 0, 1, 0: mean 0.75, standard error 0.4787, t(3) = 3.1824.
    assert found["en"]["per_post"]["hashtags"] == {"value": 0.75, "interval": pytest.approx([0, 2.2735], abs=1e-4)}
    assert found["de"]["share"]["links"]["interval"] is None


def test_usage_intervals_go_by_author(cli, posts_file):
    def width(authors):
        posts = [
            {"text": "#a" if n < 50 else "b", "lang": "en", "author": f"u{n * authors // 100}"} for n in range(100)
        ]
        low, high = cli("usage", posts_file(posts), "--json").json["languages"]["en"]["share"]["hashtags"]["interval"]
        return high - low

    assert width(4) > 3 * width(100)


def test_usage_page_and_plot_keep_labels_as_text(cli, posts_file, tmp_path):
    posts = posts_file([{"text": "a", "lang": "<b>$\\x$\x1b", "reply_to": "9"}, {"text": "@b c", "lang": "en"}])
    finished = cli("usage", posts, "-o", "usage.html")
    assert finished.status == 0, finished.err
    assert "\x1b" not in finished.out
    assert "<b>$" not in (tmp_path / "usage.html").read_text(encoding="utf-8")
    found = cli("usage", posts, "-o", "usage.png", "--json").json
    assert found["languages"]["en"]["share"]["replies"]["value"] == 0
    assert (tmp_path / "usage.png").read_bytes().startswith(b"\x89PNG")
    assert cli("usage", posts, "-o", "usage.doc").status == 2


@pytest.mark.parametrize("command", [["language"], ["usage"], ["hashtags", "--min-uses", "1"]])
def test_a_post_that_two_searches_found_counts_once(cli, write, command):
    first, second = f"1,{GERMAN} #kino\n", f"2,{ITALIAN} #mare\n"
    once, twice = (cli(*command, write("posts.csv", f"id,text\n{first}{second}{more}")) for more in ("", first))
    assert (twice.status, twice.out) == (0, once.out)
