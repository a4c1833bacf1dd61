import gzip
import threading
from functools import partial
from hashlib import md5
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import numpy as np
import pytest

from rayens.data import named, read_dataset
from rayens.errors import InputError


class Mirror(SimpleHTTPRequestHandler):
    def send_head(self):
        return self.send_error(403) if "forbidden" in self.path else super().send_head()


@pytest.fixture
def serve(digits, idx, monkeypatch, tmp_path):
    """Make `mnist` 40 digits, to be had from these mirrors on loopback."""
    contents = [
        gzip.compress(idx(a)) for a in (digits.images[:, 0], digits.labels.astype("u1"))
    ] * 2
    for folder, end in (("good", None), ("cut", -9)):
        Path(folder).mkdir()
        for name, content in zip(named.FILES, contents, strict=True):
            Path(folder, name).write_bytes(content[:end])
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    def use(*mirrors):
        urls = tuple(f"http://127.0.0.1:{server.server_port}/{mirror}/" for mirror in mirrors)
        sums = tuple(md5(content).hexdigest() for content in contents)
        monkeypatch.setitem(named.DOWNLOADS, "mnist", named.Download(urls, sums, (40, 40)))

    with HTTPServer(("127.0.0.1", 0), partial(Mirror, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield use
        server.shutdown()


def test_a_download_passes_over_bad_mirrors_and_is_kept(serve, assert_digits):
    serve("forbidden", "cut", "good")
    assert_digits(read_dataset("mnist").train)
    serve("forbidden")
    assert_digits(read_dataset("mnist").test)


def test_with_no_mirror_the_files_may_be_put_in_the_cache_by_hand(serve, assert_digits):
    serve("forbidden", "cut")
    with pytest.raises(InputError, match=r"HTTP 403.*wrong checksum.*Put .* in .*cache/mnist"):
        read_dataset("mnist")
    assert not list(Path("cache/mnist").iterdir())
    for name in named.FILES:
        content = gzip.decompress(Path("good", name).read_bytes())
        Path("cache/mnist", name).write_bytes(gzip.compress(content, compresslevel=1))
    assert_digits(read_dataset("mnist").train)


def test_mnist_5k_is_split_evenly_and_with_no_overlap(mnist_5k):
    assert np.bincount(mnist_5k.train.labels.astype(int)).tolist() == [400] * 10
    assert np.bincount(mnist_5k.test.labels.astype(int)).tolist() == [100] * 10
    assert not np.isin(mnist_5k.test.hashes, mnist_5k.train.hashes).any()


def test_a_misspelt_name_gets_a_suggestion():
    with pytest.raises(InputError, match="Did you mean fashion-mnist"):
        read_dataset("fashion_mnist")
