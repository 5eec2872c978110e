"""Fetching data sets and weights, from a server on the loopback address."""

import hashlib
import io
import shutil
import subprocess
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from handmade import write_bop, write_sixd

from rgbd_rcnn.datasets.dataset import open_dataset
from rgbd_rcnn.layers.pycaffe import caffe_pb2

SCRIPTS = Path(__file__).parents[1] / "data/scripts"
TLESS = "/datasets/bop-benchmark/tless/resolve/main/tless_test_primesense_all.zip"
PAGE = b"\n<!DOCTYPE html><html>Quota exceeded</html>"


class Host(BaseHTTPRequestHandler):
    """Redirects, as the real host does, and then serves `server.files`."""

    def do_GET(self):
        server, path = self.server, self.path.removeprefix("/store")
        if path not in server.files:
            return self.send_error(404)
        if path == self.path:
            return self.answer(302, b"", {"Location": f"/store{path}"})
        content = server.files[path]
        version = f'"{hashlib.sha256(content).hexdigest()}"'
        resuming = server.resumes and self.headers["Range"] and self.headers["If-Range"] == version
        start = int(self.headers["Range"][6:-1]) if resuming else 0
        server.starts.append(start)
        self.answer(206 if resuming else 200, content[start:], {"ETag": version})

    def answer(self, status, body, headers):
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(body)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body[: self.server.most_bytes])

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def host(monkeypatch, tmp_path):
    server = HTTPServer(("127.0.0.1", 0), Host)
    server.files, server.starts, server.resumes, server.most_bytes = {}, [], True, None
    server.url = f"http://127.0.0.1:{server.server_port}"
    monkeypatch.setenv("HF_ENDPOINT", server.url)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.chdir(tmp_path)
    threading.Thread(target=server.serve_forever, args=(0.01,)).start()
    yield server
    server.shutdown()
    server.server_close()


@pytest.fixture
def archive(tmp_path):
    return Path(shutil.make_archive("mine", "zip", write_bop(tmp_path / "source", split="test_primesense")))


def frame_count(root="data/tless"):
    return len(open_dataset(root).frames)


def files_in(folder="data"):
    return [path for path in Path(folder).rglob("*") if path.is_file()]


def zf_weights(layer="conv1"):
    net = caffe_pb2.NetParameter()
    net.layer.add(name=layer).blobs.add(shape={"dim": [2, 3, 1, 1]}, data=range(6))
    return net.SerializeToString()


def write_tar(path, members):
    with tarfile.open(path, "w:gz") as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return Path(path)


def test_the_scripts_run_from_any_folder(host, archive, tmp_path):
    linemod = Path(shutil.make_archive("lm", "zip", write_bop(tmp_path / "lm")))
    host.files[TLESS] = archive.read_bytes()
    host.files["/datasets/bop-benchmark/lm/resolve/main/lm_test_all.zip"] = linemod.read_bytes()
    host.files["/models.tgz"] = write_tar("m.tgz", {"a/ZF.v2.caffemodel": zf_weights(), "a/VGG": b"1"}).read_bytes()
    for name, *words in (["tless"], ["linemod"], ["imagenet_models", "--from", f"{host.url}/models.tgz"]):
        subprocess.run([SCRIPTS / f"fetch_{name}.sh", "--output", "my data", *words], check=True)
    assert frame_count("my data/tless:test_primesense") == frame_count("my data/lm:test") == 2
    assert [path.read_bytes() for path in files_in("my data/imagenet_models")] == [zf_weights()]
    assert not files_in("my data/downloads")


@pytest.mark.parametrize(("resumes", "changes", "start"), [(True, False, 1000), (False, False, 0), (True, True, 0)])
def test_a_broken_download_continues_if_it_can(host, archive, command, refusal, resumes, changes, start):
    host.files[TLESS], host.resumes, host.most_bytes = b"older" * changes + archive.read_bytes(), resumes, 1000
    assert "repeat the command" in refusal("fetch", "tless") and not Path("data/tless").exists()
    host.files[TLESS], host.most_bytes = archive.read_bytes(), None
    command("fetch", "tless")
    command("fetch", "tless")
    assert host.starts == [0, start] and frame_count() == 2


def test_an_error_page_is_refused_and_costs_no_progress(host, archive, command, refusal):
    assert f"{TLESS}: HTTP Error 404" in refusal("fetch", "tless")
    host.files[TLESS], host.most_bytes = archive.read_bytes(), 1000
    refusal("fetch", "tless")
    host.files[TLESS], host.most_bytes = PAGE, None
    assert "is a web page" in refusal("fetch", "tless")
    host.files[TLESS] = archive.read_bytes()
    command("fetch", "tless")
    assert host.starts[-1] == 1000


@pytest.mark.parametrize("kind", ["zip", "gztar"])
def test_damage_is_found_and_only_a_download_is_discarded(host, tmp_path, refusal, kind):
    mine = Path(shutil.make_archive("mine", kind, write_sixd(tmp_path / "source")))
    whole = mine.read_bytes()
    flipped = whole[:4000] + bytes([whole[4000] ^ 1]) + whole[4001:]
    for content in (flipped, whole[: len(whole) // 2], b"Too many requests", b"", PAGE):
        host.files[TLESS] = content
        mine.write_bytes(content)
        assert f"{TLESS}: is " in refusal("fetch", "tless")
        assert f"{mine}: is " in refusal("fetch", "tless", "--from", mine)
        assert mine.read_bytes() == content and not files_in()


def test_a_given_checksum_is_compared(archive, command, refusal):
    assert "SHA-256" in refusal("fetch", "tless", "--from", archive, "--sha256", "0" * 64)
    command("fetch", "tless", "--from", archive, "--sha256", hashlib.sha256(archive.read_bytes()).hexdigest())
    assert frame_count() == 2 and archive.exists()


@pytest.mark.parametrize("top", ["", "t-less_v2", "t-less_v2/test_primesense"])
def test_the_split_is_found_at_any_depth(tmp_path, command, top):
    write_sixd(tmp_path / "source/t-less_v2")
    command("fetch", "tless", "--from", shutil.make_archive("mine", "gztar", tmp_path / "source" / top))
    assert frame_count("data/tless:test_primesense") == 2


def test_nothing_is_written_outside_the_folder(tmp_path, refusal):
    for name in ("../../../../escaped", str(tmp_path / "escaped")):
        with zipfile.ZipFile("bad.zip", "w") as archive:
            archive.writestr(name, "text")
        for bad in ("bad.zip", write_tar("bad.tgz", {name: b"text"})):
            assert "unsafe" in refusal("fetch", "tless", "--from", bad)
    Path("link").symlink_to(tmp_path)
    with tarfile.open("link.tar", "w") as archive:
        archive.add("link")
    assert "unsafe" in refusal("fetch", "tless", "--from", "link.tar")
    assert not Path("escaped").exists() and not files_in()


def test_wrong_archives_and_occupied_folders_are_refused(archive, refusal):
    assert "holds no folder test " in refusal("fetch", "linemod", "--from", archive)
    assert "missing.zip: No such file" in refusal("fetch", "linemod", "--from", "missing.zip")
    notes = Path("data/tless/test_primesense/notes.txt")
    notes.parent.mkdir(parents=True)
    notes.write_text("mine")
    assert "holds no labelled scene" in refusal("fetch", "tless", "--from", archive) and files_in() == [notes]


def test_zfs_weights_come_from_the_user_and_are_checked(archive, command, refusal):
    assert "rbgirshick/py-faster-rcnn" in refusal("fetch", "imagenet")
    assert "holds no ZF.v2.caffemodel" in refusal("fetch", "imagenet", "--from", archive)
    assert "--weights" in refusal("fetch", "imagenet", "--net", "VGG16", "--from", archive)
    mine = Path("mine.caffemodel")
    for content in (PAGE, zf_weights("conv1_1")):
        mine.write_bytes(content)
        assert refusal("fetch", "imagenet", "--from", mine).startswith("error: mine.caffemodel") and not files_in()
    mine.write_bytes(zf_weights())
    command("fetch", "imagenet", "--from", mine)
    assert Path("data/imagenet_models/ZF.v2.caffemodel").read_bytes() == mine.read_bytes()
