import argparse
import io
import tarfile
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import numpy as np
import pytest
from annotation_formats import save_photo, save_set, voc

from waldlab.cli import data
from waldlab.datasets import load_dataset, require
from waldlab.datasets.catalogue import CATALOGUE
from waldlab.datasets.fetch import fetch
from waldlab.errors import InputError

BCCD = replace(CATALOGUE["bccd"], images=2)


@pytest.fixture
def server(monkeypatch):
    """A loopback server of `archives` by path. It holds back the last `withheld` bytes."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    served = SimpleNamespace(archives={}, withheld=0)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            if (body := served.archives.get(self.path)) is None:
                return self.send_error(404)
            self.send_response(200)
            self.send_header("Content-Length", len(body))
            self.end_headers()
            self.wfile.write(body[: len(body) - served.withheld])

        def log_message(self, *args):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as http:
        served.url = f"http://127.0.0.1:{http.server_port}"
        threading.Thread(target=http.serve_forever, args=[0.01], daemon=True).start()
        yield served
        http.shutdown()


def publish(server, public, tree, commit=None, members=()):
    for source in public.sources:
        packed = io.BytesIO()
        headers = {"comment": commit or source.commit}
        with tarfile.open(fileobj=packed, mode="w:gz", pax_headers=headers) as archive:
            archive.add(tree, "top")
            for member in members:
                archive.addfile(member, io.BytesIO())
        server.archives[f"/{source.repository}/tar.gz/{source.commit}"] = packed.getvalue()


@pytest.fixture
def tree(tmp_path):
    labels = {name: [("WBC", 1, 2, 30, 40)] for name in ("a.jpg", "b.jpg")}
    save_set(voc, tmp_path / "tree" / "BCCD", labels)
    save_photo(tmp_path / "tree" / "example.jpg")
    return tmp_path / "tree"


def run(*words):
    parser = argparse.ArgumentParser()
    data.add_to(parser.add_subparsers())
    args = parser.parse_args(["data", *map(str, words)])
    return args.handler(args)


def test_a_set_arrives_ready_to_load(server, tree, tmp_path):
    (tree / "BCCD" / "link").symlink_to(tree / "example.jpg")
    publish(server, BCCD, tree)
    steps = []
    path = fetch(BCCD, tmp_path / "data", steps.append, server.url)
    assert load_dataset(path).objects == 2
    assert list((tmp_path / "data").iterdir()) == [path]
    assert sorted(child.name for child in path.iterdir()) == ["Annotations", "JPEGImages"]
    assert sum(steps) == sum(file.lstat().st_size for file in tree.rglob("*.*"))
    server.archives.clear()
    assert fetch(BCCD, tmp_path / "data", mirror=server.url) == path


@pytest.mark.parametrize(
    "cause", ["404", "broke off", "CRC", "not of commit", "at least 2", "not found", "outside"]
)
def test_a_failure_leaves_nothing(cause, server, tree, tmp_path):
    photo = tree / "BCCD" / "JPEGImages" / "a.jpg"
    if cause in ("at least 2", "not found"):
        photo.rename(photo.with_name("c.jpg" if cause == "not found" else "c.bin"))
    stray = [tarfile.TarInfo("top/BCCD/../../stray")] if cause == "outside" else []
    publish(server, BCCD, tree, "0" * 40 if cause == "not of commit" else None, stray)
    ((address, body),) = server.archives.items()
    if cause == "broke off":
        server.withheld = len(body) // 2
    if cause == "CRC":
        server.archives[address] = body[:-8] + bytes(4) + body[-4:]
    if cause == "404":
        server.archives.clear()
    with pytest.raises(InputError, match=f"bccd: not fetched.*{cause}"):
        fetch(BCCD, tmp_path / "data", mirror=server.url)
    assert not any((tmp_path / "data").iterdir())


def test_patches_become_one_file(server, tmp_path):
    for name in ("newface16/1.bmp", "nonface16/1.bmp", "nonface16/2.bmp"):
        save_photo(tmp_path / "tree" / "Project 2" / name, (16, 16))
    patches = replace(CATALOGUE["patches_16x16.npz"], images=3)
    publish(server, patches, tmp_path / "tree")
    with np.load(fetch(patches, tmp_path / "data", mirror=server.url)) as stored:
        shapes = {name: stored[name].shape for name in stored}
    assert shapes == {"faces": (1, 16, 16), "non_faces": (2, 16, 16)}


def test_the_commands(server, tree, tmp_path, monkeypatch, capsys):
    monkeypatch.setitem(CATALOGUE, "bccd", BCCD)
    publish(server, BCCD, tree)
    folder = tmp_path / "data"
    assert run("fetch", "fddb", "BCCD", "--data", folder, "--mirror", server.url) == 1
    out, err = capsys.readouterr()
    assert out.index("MIT licence") < out.index("Saved") and err.startswith("fddb: not fetched")
    assert run("list", "--data", folder) == 0
    out = capsys.readouterr().out
    assert "[present] bccd" in out and "[missing] fddb" in out
    with pytest.raises(InputError, match="there are caltech_web_faces, "):
        run("fetch", "cats", "--data", folder, "--mirror", server.url)


def test_require_says_how_to_get_what_is_missing(tmp_path):
    save_photo(tmp_path / "bccd" / "a.jpg")
    (tmp_path / "fddb").mkdir()
    require(tmp_path, "bccd")
    with pytest.raises(InputError, match="waldlab data fetch fddb mit_cmu --data"):
        require(tmp_path, "bccd", "fddb", "mit_cmu")
