"""How common terms are in a language at large, from the lists of Robyn Speer's wordfreq (data: CC BY-SA 4.0)."""

import hashlib
from importlib.metadata import version

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

import testbed
from testbed import formats

_LIST_NAMES = {"no": "nb", "tl": "fil", "bs": "sh", "hr": "sh", "sr": "sh"}


def shares_of(terms: pa.Array, language: str, tokenizer: testbed.Tokenizer) -> np.ndarray | None:
    """Return each term's share of running text, or None if the language has no list."""
    table = _cached(language, tokenizer)
    if not len(table):
        return None
    places = pc.index_in(table["term"], value_set=terms)
    wanted = formats.to_numpy(table["share"].filter(places.is_valid()))
    return np.bincount(formats.to_numpy(places.drop_null()), wanted, len(terms))


def _cached(language: str, tokenizer: testbed.Tokenizer) -> pa.Table:
    identity = " ".join([language, tokenizer.key(), *map(version, ["ir-testbed", "wordfreq", "pystemmer"])])
    path = testbed.cache_folder() / "term-shares" / f"{hashlib.sha256(identity.encode()).hexdigest()[:24]}.arrow"
    if not path.exists():
        table = _counted(language, tokenizer)
        path.parent.mkdir(parents=True, exist_ok=True)
        with formats.atomic_write(path) as stream, pa.ipc.new_stream(stream, table.schema) as writer:
            writer.write_table(table)
    return pa.ipc.open_stream(path.read_bytes()).read_all()


def _counted(language: str, tokenizer: testbed.Tokenizer) -> pa.Table:
    """Add up the shares of the words that give each term."""
    import wordfreq

    path = wordfreq.available_languages("small").get(_LIST_NAMES.get(language, language))
    bands = wordfreq.read_cBpack(path) if path else []
    tokens = testbed.encode([" ".join(words) for words in bands] or [""], tokenizer)
    shares = [wordfreq.cB_to_freq(-band) for band in range(len(tokens.offsets) - 1)]
    totals = np.bincount(tokens.codes, np.repeat(shares, np.diff(tokens.offsets)), len(tokens.terms))
    return pa.Table.from_arrays([tokens.terms, formats.to_arrow(totals)], ["term", "share"])
