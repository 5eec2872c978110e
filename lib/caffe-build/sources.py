"""Fetches and verifies the sources that the build compiles. CMake calls `sources.py caffe|boost-python FOLDER`."""

import hashlib
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

COMMIT = "99bd99795dcdf0b1d3086a8d67ab1782a8a08383"
UPSTREAM = "https://github.com/BVLC/caffe.git"
ARCHIVE = "caffe_1.0.0+git20180821.99bd997.orig.tar.gz"
ARCHIVE_SHA256 = "e0eb3f06794f7402c77b7dec8e8480273ee1a1bb192e9122b621a69d4147ad0c"
TREE_SHA256 = "d7b9ac1cadb05230c39104839f26bd041510d496155f1f88ceb129af5fba33e1"
USED_FILES = (
    "LICENSE",
    "include/caffe/**/*.*h*",
    "src/caffe/**/*.cpp",
    "src/caffe/**/*.cu",
    "src/caffe/proto/caffe.proto",
    "python/caffe/*.py",
    "python/caffe/_caffe.cpp",
)
PATCHES = sorted((Path(__file__).parent / "patches").glob("*.patch"))


def succeeds(*command: str | Path, folder: Path | None = None) -> bool:
    return bool(shutil.which(command[0])) and subprocess.run(command, cwd=folder, check=False).returncode == 0


def apt_mirrors() -> list[str]:
    if not shutil.which("apt-get"):
        return []
    query = ["apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI)"]
    return list(dict.fromkeys(subprocess.check_output(query, text=True).split()))


def unpack(archive: Path, folder: Path) -> Path:
    """The source's root: the distributions' archive has no top-level folder, and GitHub's has one."""
    with tarfile.open(archive) as packed:
        packed.extractall(folder, filter="data")
    entries = list(folder.iterdir())
    return entries[0] if len(entries) == 1 else folder


def git_checkout(url: str, revision: str, folder: Path) -> bool:
    return (
        succeeds("git", "init", "--quiet", folder)
        and succeeds("git", "fetch", "--quiet", "--depth=1", url, revision, folder=folder)
        and succeeds("git", "-c", "core.autocrlf=false", "checkout", "--quiet", "FETCH_HEAD", folder=folder)
    )


def used_files(root: Path) -> list[Path]:
    found = (path.relative_to(root) for pattern in USED_FILES for path in root.glob(pattern))
    return sorted(path for path in found if "test" not in path.parts)


def tree_digest(root: Path) -> str:
    digest = hashlib.sha256()
    for path in used_files(root):
        digest.update(path.as_posix().encode() + hashlib.sha256((root / path).read_bytes()).digest())
    return digest.hexdigest()


def given_caffe(given: Path, scratch: Path) -> Path:
    if not given.is_dir() and not (given.is_file() and tarfile.is_tarfile(given)):
        sys.exit(f"CAFFE_SOURCE={given} is neither a folder nor a tar archive.")
    root = given if given.is_dir() else unpack(given, scratch / "given")
    if tree_digest(root) != TREE_SHA256:
        sys.exit(f"CAFFE_SOURCE={given} is not an unchanged copy of BVLC Caffe at commit {COMMIT}.")
    return root


def download_caffe(scratch: Path) -> Path:
    for mirror in apt_mirrors():
        component = "universe" if "ubuntu" in mirror else "main"
        url = f"{mirror}pool/{component}/c/caffe/{ARCHIVE}"
        download = ["/usr/lib/apt/apt-helper", "download-file", url, str(scratch / ARCHIVE), f"SHA256:{ARCHIVE_SHA256}"]
        if subprocess.run(download, capture_output=True, check=False).returncode == 0:
            return unpack(scratch / ARCHIVE, scratch / "mirror")
    if git_checkout(UPSTREAM, COMMIT, scratch / "upstream"):
        return scratch / "upstream"
    sys.exit(f"Could not fetch Caffe. Set CAFFE_SOURCE to a checkout or archive of {UPSTREAM} at commit {COMMIT}.")


def patched_caffe(scratch: Path) -> Path:
    given = os.environ.get("CAFFE_SOURCE")
    root = given_caffe(Path(given).expanduser(), scratch) if given else download_caffe(scratch)
    patched = scratch / "patched"
    for path in used_files(root):
        (patched / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(root / path, patched / path)
    for patch in PATCHES:
        subprocess.run(["patch", "--quiet", "-p1", "--input", patch.resolve()], cwd=patched, check=True)
    return patched


def boost_python(scratch: Path, version: str) -> Path:
    """Boost.Python at the installed headers' version, for an interpreter that the distribution has no build for.

    apt verifies the source package against the distribution's signature, and applies its fixes for new Pythons.
    """
    package = "boost" + version.rsplit(".", 1)[0]
    query = ["apt-get", "indextargets", "--format", "deb-src $(REPO_URI) $(RELEASE) $(COMPONENT)"]
    if shutil.which("apt-get"):
        lines = subprocess.check_output([*query, "Identifier: Packages"], text=True).splitlines()
        (scratch / "sources.list").write_text("\n".join(dict.fromkeys(lines)))
        (scratch / "lists/partial").mkdir(parents=True)
        places = {"Etc::SourceList": "sources.list", "Etc::SourceParts": "none", "State::Lists": "lists", "Cache": ""}
        apt = ["apt-get", "-qq", *(f"-oDir::{key}={scratch / place}" for key, place in places.items())]
        # Updating fails as a whole if one third-party repository has no sources, which does not matter here.
        succeeds(*apt, "update")
        if succeeds(*apt, "source", package, folder=scratch):
            return next(scratch.glob(f"{package}-*/libs/python"))
    if git_checkout("https://github.com/boostorg/python.git", f"boost-{version}", scratch / "upstream"):
        return scratch / "upstream"
    sys.exit("Found no Boost.Python for this interpreter, and could not fetch its source.")


def main(what: str, folder: str, boost_version: str = "") -> None:
    target = Path(folder)
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        source = patched_caffe(Path(scratch)) if what == "caffe" else boost_python(Path(scratch), boost_version)
        shutil.rmtree(target, ignore_errors=True)
        source.rename(target)


if __name__ == "__main__":
    main(*sys.argv[1:])
