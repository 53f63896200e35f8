import numpy as np
import pytest

import testbed


def plant(topics=12, docs=40, noises=(0.3, 0.8, 1.5, 3.0), seed=0):
    """Planted runs, the first the best, and a grade for every document. Ids are long numbers."""
    random, qrels, runs = np.random.default_rng(seed), {}, {f"run{at}": {} for at in range(len(noises))}
    ids = [str(10**18 + doc) for doc in range(docs)]
    for topic in map(str, range(1, topics + 1)):
        grades = random.choice(4, docs, p=[0.6, 0.2, 0.1, 0.1])
        qrels[topic] = dict(zip(ids, grades.tolist(), strict=True))
        for run, noise in zip(runs.values(), noises, strict=True):
            run[topic] = dict(zip(ids, (grades + noise * random.normal(size=docs)).tolist(), strict=True))
    return {name: testbed.Run.from_dict(run) for name, run in runs.items()}, qrels


@pytest.fixture(scope="session")
def planted():
    return plant()


@pytest.fixture
def files(planted, write):
    """The planted collection as files, and the arguments that name them."""
    runs, qrels = planted
    paths = [write(name, b"".join(testbed.formats.write_run(run, name))).name for name, run in runs.items()]
    text = "=Foxes <b>jump</b> <script>document.title = 'ran'</script> café"
    write("docs.tsv", "".join(f"{doc}\t{text} {doc}\n" for doc in qrels["1"]))
    write("topics.tsv", "".join(f"{topic}\tthe red fox\n" for topic in qrels))
    return [*paths, "--into", "judged.jsonl", "--docs", "docs.tsv", "--topics", "topics.tsv"]
