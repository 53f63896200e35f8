"""A language identifier."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from testbed_language.identifier import Examples, Identifier, Model


class Example(Identifier):
    """Chooses the language whose training posts use the post's words most."""

    def prepare(self, examples: Examples) -> Model:
        counts = {name: Counter(" ".join(texts).lower().split()) for name, texts in self.training(examples).items()}

        def score(texts: Sequence[str]) -> np.ndarray:
            posts = [text.lower().split() for text in texts]
            return np.array(
                [[np.log1p([seen[word] for word in post]).sum() for seen in counts.values()] for post in posts]
            )

        return Model(tuple(counts), score)
