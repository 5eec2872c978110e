"""Where the data sets and weights come from, and where they go. Each appears whole, or not at all."""

import hashlib
import logging
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from rgbd_rcnn.datasets.split_folders import is_split
from rgbd_rcnn.errors import InputError, blaming
from rgbd_rcnn.fetching.archives import DamagedError, unpack
from rgbd_rcnn.fetching.download import download

log = logging.getLogger(__name__)

BOP_ARCHIVES = {
    ("tless", "test_primesense"): "tless_test_primesense_all.zip",
    ("tless", "train_primesense"): "tless_train_primesense.zip",
    ("lm", "test"): "lm_test_all.zip",
}
ZF_ADVICE = (
    "ZF.v2.caffemodel is in the archive that data/scripts/fetch_imagenet_models.sh of "
    "https://github.com/rbgirshick/py-faster-rcnn downloads. Give that archive, or its address, to our "
    "data/scripts/fetch_imagenet_models.sh as --from."
)


@dataclass(frozen=True)
class Order:
    """`source` is the user's own file or address, in place of the usual one."""

    data_folder: Path
    source: str | None = None
    sha256: str | None = None


def bop_url(name: str, split: str) -> str:
    hub = os.environ.get("HF_ENDPOINT", "https://huggingface.co").rstrip("/")
    return f"{hub}/datasets/bop-benchmark/{name}/resolve/main/{BOP_ARCHIVES[name, split]}"


def fetch_split(name: str, split: str, order: Order) -> Path:
    """Returns the data set's root. The archive may hold the split at any depth, or its scenes alone."""
    target = order.data_folder / name / split
    if is_split(target):
        log.info("%s is already there, and is left as it is.", target)
        return target.parent
    if target.exists() and any(target.iterdir()):
        raise InputError(f"{target}: exists, but holds no labelled scene. Move it away, or choose another --output.")
    with _obtained(order.source or bop_url(name, split), order) as archive, _staging(target) as staging:
        unpack(archive, staging)
        splits = (staging, *sorted(staging.glob(f"**/{split}")))
        found = next((folder for folder in splits if is_split(folder)), None)
        if not found:
            raise InputError(f"{archive}: holds no folder {split} with labelled scenes in the BOP or SIXD layout")
        found.rename(target)
    return target.parent


def fetch_imagenet(net: str, order: Order) -> str:
    """Returns the file, or the name in Hugging Face's cache, under which training finds the weights."""
    from rgbd_rcnn.nets.imagenet import ZF_FILE, load_pretrained  # Data sets are fetched without Caffe.

    if net != "ZF":
        if order.source or order.sha256:
            raise InputError(f"--from and --sha256 are for ZF. Give your own {net} weights to training, as --weights.")
        return load_pretrained(net, None, first_layer="conv1").source
    target = order.data_folder / ZF_FILE.relative_to("data")
    if target.exists():
        log.info("%s is already there, and is left as it is.", target)
        return load_pretrained(net, str(target), first_layer="conv1").source
    if not order.source:
        raise InputError(f"ZF's weights have no address that is known to work. {ZF_ADVICE}")
    with _obtained(order.source, order) as given, _staging(target) as staging:
        if given.suffix == target.suffix:
            shutil.copyfile(given, staging / target.name)
        else:
            unpack(given, staging, target.name)
        if not (found := next(staging.rglob(target.name), None)):
            raise InputError(f"{given}: holds no {target.name}")
        try:
            load_pretrained(net, str(found), first_layer="conv1")
        except InputError as error:
            raise DamagedError(str(error).replace(str(found), str(given))) from error
        found.rename(target)
    return str(target)


@contextmanager
def _obtained(source: str, order: Order) -> Iterator[Path]:
    """A download is deleted once it has been used, or found damaged. The user's own file never is."""
    is_url = source.lower().startswith(("http://", "https://"))
    path = download(source, order.data_folder / "downloads") if is_url else Path(source).expanduser()
    try:
        if order.sha256:
            with blaming(path), path.open("rb") as file:
                digest = hashlib.file_digest(file, "sha256").hexdigest()
            if digest != order.sha256.lower():
                raise DamagedError(f"{path}: its SHA-256 is {digest}, not {order.sha256}")
        yield path
    except DamagedError as error:
        if not is_url:
            raise
        path.unlink()
        raise InputError(f"{str(error).replace(str(path), source)}. The download was discarded.") from error
    if is_url:
        path.unlink()


@contextmanager
def _staging(target: Path) -> Iterator[Path]:
    """A hidden folder on the file system of `target`. It is not the temporary one itself, which is private."""
    with blaming(target.parent):
        target.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".unpacking-", dir=target.parent) as scratch:
        staging = Path(scratch, "content")
        staging.mkdir()
        yield staging
