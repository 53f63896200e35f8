"""The neural rankers on real models, against sentence-transformers. `TESTBED_ALL_MODELS=1` adds three larger ones."""

import json
import os
import shutil

import numpy as np
import pytest

import testbed
import testbed.testing

st = pytest.importorskip("sentence_transformers", reason="needs the extra `neural`")

from testbed_neural import hub, library, model  # noqa: E402

MINILM, CROSS = "sentence-transformers/all-MiniLM-L6-v2", "cross-encoder/ms-marco-MiniLM-L6-v2"
LARGER = {
    "intfloat/e5-small-v2": ("query: ", "passage: "),
    "sentence-transformers/all-mpnet-base-v2": ("", ""),
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": ("", ""),
}
MODELS = {MINILM: ("", "")} | (LARGER if os.environ.get("TESTBED_ALL_MODELS") else {})
DOCS = {"a": "The red fox hunts hens.", "b": "Zinsen steigen, 银行 says", "long": "rain " * 290 + "A fox hunts. " * 2}
QUERY = "what does a fox hunt"


def folder_of(name):
    return hub.model_files(name, "")["config.json"].parent


def expected(folder, prefixes=("", "")):
    peer = st.SentenceTransformer(str(folder))
    vectors = peer.encode(list(DOCS.values()), prompt=prefixes[1])
    scores = peer.similarity(peer.encode([QUERY], prompt=prefixes[0]), vectors)[0].tolist()
    return pytest.approx(dict(zip(DOCS, scores, strict=True)), abs=2e-6, rel=1e-5)


def scores(docs=DOCS, name="dense", keys=None, **parameters):
    return testbed.search(docs, {"1": QUERY}, {"name": name, **parameters}, **keys or {})["1"]


@pytest.fixture
def encoded(monkeypatch):
    """The token ids of each text that goes through a model."""
    seen, plain = [], model.onnxruntime.InferenceSession.run

    def run(session, names, given):
        seen.append(given["ids"][0].tolist())
        return plain(session, names, given)

    monkeypatch.setattr(model.onnxruntime.InferenceSession, "run", run)
    return seen


@pytest.mark.parametrize("name", MODELS)
def test_dense_agrees_with_the_library(name, caplog):
    assert scores(model=name) == expected(folder_of(name), MODELS[name])
    assert model.load(name, False, "exact").settings.exported
    assert scores(model=name, precision="fast") == pytest.approx(scores(model=name), abs=0.05)
    assert "32-bit" not in caplog.text


def test_the_limit_is_the_models_and_a_cut_is_noted(caplog):
    assert json.loads((folder_of(MINILM) / "tokenizer.json").read_bytes())["truncation"]["max_length"] == 128
    cut = scores()
    assert "1 of 3 documents were cut to the model's 256 tokens" in caplog.text
    assert testbed.Ranker.of("dense").environment()[f"model {MINILM}"].endswith(", 256 tokens")
    whole, last = scores(long="best-passage"), scores({"x": "rain " * 245 + "A fox hunts. " * 2})["x"]
    assert (whole["a"], whole["long"]) == (cut["a"], pytest.approx(last, abs=0.01))
    assert whole["long"] > cut["long"] + 0.03


def test_pooling_norm_prefixes_and_weights_come_from_the_files(tmp_path):
    folder = shutil.copytree(folder_of(MINILM), tmp_path / "mine")
    (folder / "1_Pooling/config.json").write_text('{"embedding_dimension": 384, "pooling_mode": "cls"}')
    (folder / "modules.json").write_text(json.dumps(json.loads((folder / "modules.json").read_bytes())[:2]))
    settings = {"prompts": {"query": "query: ", "passage": "passage: "}, "similarity_fn_name": "dot"}
    (folder / "config_sentence_transformers.json").write_text(json.dumps(settings))
    found = scores(model=str(folder))
    assert found == expected(folder, ("query: ", "passage: "))
    assert found["a"] > 2
    assert model.load(str(folder), False, "exact").settings.digest != model.load(MINILM, False, "exact").settings.digest
    assert hub.usual_prefixes("intfloat/e5-small-v2") == ("query: ", "passage: ")


def test_the_library_runs_a_model_that_cannot_be_exported(tmp_path, monkeypatch, caplog):
    folder = shutil.copytree(folder_of(MINILM), tmp_path / "other")
    (folder / "mark.txt").write_text("another model")
    monkeypatch.setattr(library.torch.onnx, "export", lambda *_, **__: 1 / 0)
    assert scores(model=str(folder)) == expected(folder)
    assert "PyTorch runs the model" in caplog.text


def test_a_model_that_8_bits_would_change_too_much_keeps_32(tmp_path, monkeypatch, caplog):
    folder = shutil.copytree(folder_of(MINILM), tmp_path / "frail")
    (folder / "mark.txt").write_text("a frail model")
    monkeypatch.setattr(library, "_INTEGER_ERROR", 0.001)
    assert scores(model=str(folder), precision="fast") == expected(folder)
    assert "8-bit integers change its values too much" in caplog.text


def test_a_folder_is_found_from_the_experiment_and_a_stored_run_says_what_was_cut(cli, write, tmp_path):
    shutil.copytree(folder_of(MINILM), tmp_path / "study/mine")
    write("study/docs.tsv", "".join(f"{doc}\t{text}\n" for doc, text in DOCS.items()))
    write("study/topics.tsv", f"1\t{QUERY}\n")
    head = 'data = { docs = "docs.tsv", topics = "topics.tsv" }\n'
    file = write("study/e.toml", head + 'systems.own.ranker = { name = "dense", model = "mine" }')
    cli("run", file)
    again = cli("run", file, "--set", 'name="other"', "--json").json
    assert again["systems"]["own"]["cached"]
    assert again["notes"][0].startswith("1 of 3 documents were cut to the model's 256 tokens")
    assert not any(str(tmp_path).encode() in record.read_bytes() for record in tmp_path.glob("runs/**/*.json"))


@pytest.mark.parametrize("precision", ["exact", "fast"])
def test_a_vector_is_the_same_in_any_batch(precision):
    loaded, items = model.load(MINILM, False, precision), [("document", "", text) for text in DOCS.values()]
    assert loaded.compute(items[:1])[0] == loaded.compute(items[::-1])[2]
    assert (scores(precision=precision) == scores()) == (precision == "exact")


def test_nothing_is_encoded_twice(encoded):
    docs = {str(n): f"Story number {n} of the owls" for n in range(5)}
    first = scores(docs)
    encoded.clear()
    assert scores(docs) == first == scores(docs, keys={"rerank": {"1": first}})
    assert encoded == []
    assert scores(docs | {"3": "An edited story"})["4"] == first["4"]
    assert len(encoded) == 1


def test_limits_and_empty_texts_with_no_index(monkeypatch):
    monkeypatch.setattr(testbed.Request, "index", property(lambda _: pytest.fail("an index was asked for")))
    texts = {"1": "a fox", "2": "a red fox", "3": "the fox", "4": " "}
    docs = [{"id": doc, "text": text, "time": f"2020-01-0{1 + 5 * (doc == '3')}"} for doc, text in texts.items()]
    topics = [{"id": "1", "text": "a fox", "time": "2020-01-03"}, {"id": "9", "text": "", "time": "2020-01-03"}]
    run = testbed.search(docs, topics, "dense", 1, drop_self=True, query_model="rocchio")
    assert (list(run["1"]), run["9"]) == (["2"], {})
    assert list(scores(texts, keys={"rerank": {"1": {"4": 2, "1": 1}}})) == ["1", "4"]


def test_query_models():
    topics = [{"id": "1", "title": QUERY, "text": "interest rates"}]
    assert testbed.search(DOCS, topics, "dense", query_model={"name": "field", "field": "title"})["1"] == scores()
    query, *docs = st.SentenceTransformer(str(folder_of(MINILM))).encode([QUERY, *DOCS.values()])
    moved = scores(keys={"query_model": {"name": "rocchio", "docs": 1, "original": 0.25}})
    assert [moved[doc] for doc in DOCS] == pytest.approx(np.array(docs) @ (0.25 * query + 0.75 * docs[0]), abs=2e-6)
    with pytest.raises(testbed.Error, match=r"rm3 chooses no text.*dense"):
        scores(keys={"query_model": "rm3"})


def test_meaning_is_the_mean_over_parts_less_the_best_rival():
    topics = [{"id": "1", "title": QUERY, "text": "Hens hide. Foxes wait."}, {"id": "2", "title": "Bank rates"}]
    peer = st.SentenceTransformer(str(folder_of(MINILM)))
    parts = peer.encode([QUERY, "Hens hide. Foxes wait.", "Hens hide.", "Foxes wait.", "Bank rates"])
    like = parts @ peer.encode(DOCS["a"])
    own = (like[0] + like[1] + like[2:4].max()) / 3
    run = testbed.search(DOCS | {"a": f"@ann {DOCS['a']} https://example.org/x"}, topics, "meaning")
    assert (run["1"]["a"], run["2"]["a"]) == pytest.approx((2 * own - like[4], 2 * like[4] - own), abs=1e-5)
    assert testbed.search(DOCS, topics, "meaning", rerank=run)["1"] == pytest.approx(run["1"], abs=1e-5)


def test_the_cross_encoder_gives_the_librarys_logits(encoded):
    keys = {"rerank": {"1": dict.fromkeys(DOCS, 1.0)}}
    pairs = [(QUERY, text) for text in DOCS.values()]
    logits = st.CrossEncoder(str(folder_of(CROSS))).predict(pairs, activation_fn=library.torch.nn.Identity())
    found = scores(name="cross-encoder", keys=keys)
    assert [found[doc] for doc in DOCS] == pytest.approx(logits, abs=1e-4)
    encoded.clear()
    assert (scores(name="cross-encoder", keys=keys), encoded) == (found, [])
    assert found != scores(name="cross-encoder", keys=keys, precision="fast") == pytest.approx(found, abs=1)
    docs = DOCS | {"long": "rain " * 600 + DOCS["a"]}
    cut, whole = (scores(docs, "cross-encoder", keys, long=long)["long"] for long in ("cut", "best-passage"))
    assert whole > cut + 1


def test_a_wrong_model_is_refused(tmp_path):
    for name, cause in {"./no/such/folder": "is no folder", str(tmp_path): "no weights", CROSS: "scores pairs"}.items():
        with pytest.raises(testbed.Error, match=cause):
            scores(model=name)
    with pytest.raises(testbed.Error, match="no cross-encoder"):
        scores(name="cross-encoder", keys={"rerank": {"1": {"a": 1}}}, model=MINILM)


@pytest.mark.parametrize("name", ["dense", "cross-encoder", "meaning"])
def test_the_checks_pass(name):
    testbed.testing.assert_passes(testbed.Ranker.of(name))


def test_an_experiment_runs_on_a_cluster_and_verifies(cli, root, write, encoded):
    distributed = pytest.importorskip("distributed")
    kits, file = root / "testbed/testing/kits", root / "experiments/hybrid-neural.toml"
    arguments = "run", file, "--data", kits, "--set", 'data.topics="topics.jsonl"', "--json"
    options = {"n_workers": 1, "threads_per_worker": 1, "dashboard_address": None, "host": "127.0.0.1"}
    with distributed.LocalCluster(**options) as cluster:
        first = cli(*arguments, "--scheduler", cluster.scheduler_address).json
    assert first["systems"]["recommended"]["scores"]["nDCG@10"] > 0.5
    encoded.clear()
    assert (cli(*arguments).json["systems"].keys(), encoded) == (first["systems"].keys(), [])
    verified = cli("verify", "hybrid-neural", "--data", kits)
    assert (verified.status, verified.out.count("identical") >= 5, len(encoded) > 10) == (0, True, True)


def test_link_orders_posts_by_meaning_too(cli, write):
    write("story.txt", "Meteor explodes over Chelyabinsk")
    write("posts.csv", "id,text\na,Chelyabinsk meteor pizza discount\nb,Chelyabinsk meteor fireball blast\nc,a cat\n")
    found = [
        cli("link", "story.txt", "posts.csv", "--json", *more).json for more in ([], ["--model", "all-MiniLM-L6-v2"])
    ]
    plain, neural = ({post["id"]: post["score"] for post in own["articles"][0]["posts"]} for own in found)
    assert plain["a"] == plain["b"]
    assert neural == {"a": 0.5, "b": 1.0}
