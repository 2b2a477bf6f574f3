import functools
import hashlib
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

import emolab
from emolab.errors import UserError
from tests.corpora.trees import load, rows


@pytest.fixture
def site(tmp_path, monkeypatch):
    """A loopback server with a tiny EmoDB, and an empty data folder."""
    with zipfile.ZipFile(tmp_path / "emodb.zip", "w") as archive:
        archive.writestr("emodb/wav/03a01Fa.wav", b"sound")
        archive.writestr("__MACOSX/emodb/wav/._03a01Fa.wav", b"litter")
    requests = []

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            requests.append((self.path, self.headers["User-Agent"]))

    server = ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=tmp_path))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.setenv("EMOLAB_DATA", str(tmp_path / "data"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    options = {
        "url": f"http://127.0.0.1:{server.server_port}/emodb.zip",
        "checksum": "md5:" + hashlib.md5((tmp_path / "emodb.zip").read_bytes()).hexdigest(),
    }
    yield SimpleNamespace(server=server, requests=requests, options=options, data=tmp_path / "data")
    server.shutdown()
    server.server_close()


def test_runs_that_start_together_download_once_under_emolab_s_name(site):
    with ThreadPoolExecutor(3) as pool:
        corpora = list(pool.map(lambda _: load("emodb", **site.options), range(3)))
    expected = [(str(site.data / "emodb/emodb/wav/03a01Fa.wav"), "happiness")]
    assert [rows(corpus, "file", "label") for corpus in corpora] == [expected] * 3
    load("emodb", **site.options)
    assert site.requests == [("/emodb.zip", f"emolab/{emolab.__version__}")]


def test_an_explicit_path_is_never_a_download(site):
    with pytest.raises(UserError, match="does not exist"):
        load("emodb", site.data / "emodb", **site.options)
    assert site.requests == []


def test_a_bad_download_leaves_nothing_and_can_be_repeated(site):
    with pytest.raises(UserError, match="checksum"):
        load("emodb", **site.options | {"checksum": "md5:" + "0" * 32})
    with pytest.raises(UserError, match="HTTP status 404"):
        load("emodb", **site.options | {"url": site.options["url"] + "x"})
    assert [entry for entry in site.data.iterdir() if entry.suffix != ".lock"] == []
    assert len(load("emodb", **site.options).table) == 1


def test_offline_says_what_to_fetch_and_where_to_put_it(site):
    site.server.shutdown()
    site.server.server_close()
    with pytest.raises(UserError, match="no connection") as raised:
        load("emodb", **site.options)
    assert f"Fetch {site.options['url']} and unpack it into {site.data}/emodb" in str(raised.value)
