"""The command `testbed kl`."""

import json
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

import testbed
from testbed.cli import options


def kl(
    first: Annotated[Path, typer.Argument(metavar="A", help="A text file.")],
    second: Annotated[Path, typer.Argument(metavar="B", help="Another.")],
    one_sided: Annotated[bool, typer.Option("--one-sided", help="Sum over A's terms, and smooth only B.")] = False,
    tokenizer: Annotated[str, typer.Option(metavar="METHOD", help="The tokenizer.")] = "kl-words",
    encoding: options.Encoding = "utf-8",
    as_json: options.Json = False,
    plugins: options.Plugins = None,
) -> None:
    """Print the back-off KL divergence of two text files, in nats. Equal texts have 0."""
    import unicodedata

    from testbed import formats
    from testbed_lm.divergence import divergence

    chosen, bags = testbed.Tokenizer.of(options.method(tokenizer)), []
    for path in first, second:
        text = unicodedata.normalize("NFC", formats.read_text(path, encoding=encoding))
        with testbed.blame(chosen):
            bags.append(Counter(chosen.tokenize(text)))
        if not bags[-1]:
            raise testbed.InputError(f"the {chosen} finds no term in it, and an empty text has no divergence", path)
    value = divergence(bags[0], bags[1], one_sided=one_sided)
    print(json.dumps({"divergence": value, "one_sided": one_sided}) if as_json else f"{value:.12g}")
