"""How common terms are in a language at large, from the lists of Robyn Speer's wordfreq (data: CC BY-SA 4.0)."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

import testbed
from testbed import formats

_LIST_NAMES = {"no": "nb", "tl": "fil", "bs": "sh", "hr": "sh", "sr": "sh"}


def shares_of(terms: pa.Array, language: str, tokenizer: testbed.Tokenizer) -> np.ndarray | None:
    """Return each term's share of running text, or None if the language has no list."""
    kept = _counted(language, tokenizer)
    table = pa.ipc.open_stream((kept.folder / "shares.arrow").read_bytes()).read_all()
    if not len(table):
        return None
    places = pc.index_in(table["term"], value_set=terms)
    wanted = formats.to_numpy(table["share"].filter(places.is_valid()))
    return np.bincount(formats.to_numpy(places.drop_null()), wanted, len(terms))


@testbed.artifact
def _counted(folder: Path, language: str, tokenizer: testbed.Tokenizer) -> None:
    """Add up the shares of the words that give each term."""
    import wordfreq

    path = wordfreq.available_languages("small").get(_LIST_NAMES.get(language, language))
    bands = wordfreq.read_cBpack(path) if path else []
    tokens = testbed.encode([" ".join(words) for words in bands] or [""], tokenizer)
    shares = [wordfreq.cB_to_freq(-band) for band in range(len(tokens.offsets) - 1)]
    totals = np.bincount(tokens.codes, np.repeat(shares, np.diff(tokens.offsets)), len(tokens.terms))
    table = pa.Table.from_arrays([tokens.terms, formats.to_arrow(totals)], ["term", "share"])
    with (folder / "shares.arrow").open("wb") as stream, pa.ipc.new_stream(stream, table.schema) as writer:
        writer.write_table(table)
