"""Arrays in a folder."""

import gc
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from testbed.data import storage


def test_threads_may_load_at_once(tmp_path):
    """A collection of garbage lets another thread in while a header is parsed, and here at another depth of calls."""

    def load(depth):
        return load(depth - 1) if depth else storage.load(tmp_path)["a"].tolist()

    storage.save(tmp_path, a=np.arange(3))
    thresholds = gc.get_threshold()
    gc.set_threshold(5, 10**6)
    gc.callbacks.append(lambda *_: time.sleep(1e-6))
    try:
        with ThreadPoolExecutor(2) as pool:
            assert list(pool.map(load, range(40))) == [[0, 1, 2]] * 40
    finally:
        gc.callbacks.pop()
        gc.set_threshold(*thresholds)
