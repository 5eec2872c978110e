"""What the data layer is fed."""

import itertools

import numpy as np
import pytest
from handmade import voc_object, write_sixd, write_voc
from PIL import Image

from rgbd_rcnn import InputError
from rgbd_rcnn.datasets import prepared
from rgbd_rcnn.datasets.dataset import open_dataset
from rgbd_rcnn.datasets.frame import Frame
from rgbd_rcnn.datasets.known import LINEMOD_CAMERA
from rgbd_rcnn.engine.model import Model
from rgbd_rcnn.engine.plan import Request, plan_new
from rgbd_rcnn.engine.prefetch import prefetched
from rgbd_rcnn.engine.recipe import fit_settings
from rgbd_rcnn.engine.samples import Samples
from rgbd_rcnn.engine.stepper import Stepper
from rgbd_rcnn.engine.training import start_solver
from rgbd_rcnn.layers.device import Device
from rgbd_rcnn.settings import Settings
from rgbd_rcnn.shipped import CONFIGS


def samples_of(root, channels=("rgb", "filled"), **train):
    dataset = open_dataset(root)
    settings = Settings().changed({"DEPTH_RANGE": [500, 1000], "TRAIN": {"SCALES": 96, **train}})
    return Samples(dataset.frames, Model(dataset.classes, channels, settings))


def test_an_epoch_has_each_frame_plain_and_mirrored(tmp_path):
    samples = samples_of(write_voc(tmp_path))
    seen = {(samples[number].source[-5], *samples[number].blobs[2][0].tolist()) for number in range(8)}
    assert seen == {(stem, *box, 1) for stem in "abcd" for box in ((20, 10, 58, 38), (68, 10, 106, 38))}
    assert samples[0].blobs[0].shape == (1, 4, 96, 128) and samples[0].blobs[1].tolist() == [[96, 128, 2]]


def test_boxes_follow_the_picture_through_flips_zooms_and_crops(tmp_path):
    picture = np.zeros((48, 64, 3), np.uint8)
    picture[5:20, 10:30] = 255
    Image.fromarray(picture).save(write_voc(tmp_path, {"a": voc_object()}) / "JPEGImages/a.png")
    samples = samples_of(tmp_path, ("gray",), CROP_SIZE=80, ZOOM=[0.6, 1.5])
    with_boxes = [sample.blobs for sample in map(samples.__getitem__, range(40)) if len(sample.blobs[2])]
    assert len(with_boxes) > 30
    for data, _, gt_boxes, _ in with_boxes:
        rows, columns = np.nonzero(data[0, 0] > 0.01)
        np.testing.assert_allclose(gt_boxes[0, :4], [columns.min(), rows.min(), columns.max(), rows.max()], atol=2.6)
        assert data.shape == (1, 1, 80, 80)


def write_large(root, brightness=255):
    """One frame of 1601×1200, whose object is bright and near."""
    if not (root / "Annotations").exists():
        write_voc(root, {"a": voc_object(box=(251, 126, 750, 500))})
    colour, depth = np.zeros((1200, 1601, 3), np.uint8), np.full((1200, 1601), 2000, np.uint16)
    colour[125:500, 250:750], depth[125:500, 250:750] = brightness, 400
    Image.fromarray(colour).save(root / "JPEGImages/a.jpg")
    Image.fromarray(depth).save(root / "depth/a.png")
    return root


def test_boxes_follow_the_shrunk_copy_of_a_large_frame(tmp_path):
    samples = samples_of(write_large(tmp_path), ("gray", "raw", "filled"), CROP_SIZE=80, ZOOM=[0.9, 1.2])
    with_boxes = [sample.blobs for sample in map(samples.__getitem__, range(30)) if len(sample.blobs[2])]
    assert len(with_boxes) > 20
    for data, im_info, gt_boxes, _ in with_boxes:
        assert 0.9 <= im_info[0, 2] * 1200 / 96 <= 1.2
        for shown in (data[0, 0] > 0.01, data[0, 1] < -0.01, data[0, 2] < -0.01):
            rows, columns = np.nonzero(shown)
            found = [columns.min(), rows.min(), columns.max(), rows.max()]
            np.testing.assert_allclose(gt_boxes[0, :4], found, atol=2)


def test_a_large_frame_is_decoded_once_until_it_changes(tmp_path, monkeypatch):
    monkeypatch.setattr(prepared, "SPARED_BYTES", 0)

    def first_image():
        return samples_of(tmp_path, ("rgb", "raw"), CROP_SIZE=80)[0].blobs[0]

    write_large(tmp_path)
    first = first_image()
    with monkeypatch.context() as patch:
        patch.delattr(Frame, "read_colour")
        patch.delattr(Frame, "read_depth")
        np.testing.assert_array_equal(first_image(), first)
    write_large(tmp_path, brightness=100)
    assert first_image()[0, :3].max() < 0 < first[0, :3].max()


def test_a_large_frame_gives_the_same_sample_where_its_copy_cannot_be_kept(tmp_path, monkeypatch):
    first = samples_of(write_large(tmp_path), ("rgb",), CROP_SIZE=80)[0].blobs[0]
    monkeypatch.setenv("RGBD_RCNN_CACHE", str(tmp_path / "depth/a.png"))
    np.testing.assert_array_equal(samples_of(tmp_path, ("rgb",), CROP_SIZE=80)[0].blobs[0], first)


def test_shrunk_copies_do_not_fill_the_disk(tmp_path, monkeypatch):
    monkeypatch.setenv("RGBD_RCNN_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(prepared, "SPARED_BYTES", 10**18)
    assert samples_of(write_large(tmp_path / "data"), ("rgb",), CROP_SIZE=80)[0].blobs[0].any()
    assert not (tmp_path / "cache/shrunk").exists()


@pytest.mark.parametrize(("object_size", "least", "side"), [(22, 32, 64), (22, 192, 192), (17, 32, 48), (500, 32, 96)])
def test_the_scale_suits_the_objects_within_its_limits(tmp_path, object_size, least, side):
    """The objects are 17 pixels, in pictures of 64×48."""
    settings = Settings().changed({"TRAIN": {"SCALES": "auto", "OBJECT_SIZE": object_size, "MIN_SIZE": least}})
    assert fit_settings(settings, open_dataset(write_voc(tmp_path)).frames, ("rgb",)).train.scales == (side,)


@pytest.mark.parametrize("workers", [1, 3])
def test_workers_give_the_same_samples_in_order(tmp_path, workers):
    samples = samples_of(write_voc(tmp_path), ZOOM=[0.7, 1.3], COLOUR_JITTER=0.3)
    with prefetched(samples, 5, workers) as stream:
        for number, sample in enumerate(itertools.islice(stream, 14), 5):
            assert all(np.array_equal(a, b) for a, b in zip(sample.blobs, samples[number].blobs, strict=True))


def test_a_workers_error_reaches_the_trainer(tmp_path):
    samples = samples_of(write_voc(tmp_path))
    (tmp_path / "JPEGImages/c.jpg").unlink()
    with prefetched(samples, 0, 1) as stream, pytest.raises(InputError, match=r"c\.jpg: No such file"):
        list(itertools.islice(stream, 8))


@pytest.mark.parametrize(("config", "spared"), [(None, True), (CONFIGS / "thesis.yml", False)])
def test_only_our_recipe_spares_linemods_unlabelled_classes(tmp_path, config, spared):
    for scene in (1, 2):
        write_sixd(tmp_path, {"cam_K": LINEMOD_CAMERA.ravel().tolist()}, "test", scene, scene)
    plan = plan_new(Request(str(tmp_path), config=config, overrides=["TRAIN.SCALES", "200"], strategy=4))
    solver, sample = start_solver(plan, Device()), Samples(plan.dataset.frames, plan.model)[0]
    Stepper(solver, iter([sample]), 0).step()
    unlabelled = 3 - int(sample.blobs[2][0, 4])
    on_background = solver.net.blobs["cls_score"].diff[solver.net.blobs["labels"].data == 0]
    assert on_background[:, 0].all() and on_background[:, unlabelled].any() != spared
