"""COCO, YOLO, VOCdevkit and LINEMOD's two layouts, and what all the formats share."""

import json
import shutil
from functools import partial

import numpy as np
import pytest
from handmade import (
    EDGES,
    YOLO_LINE,
    coco_labels,
    ply,
    voc_object,
    write_bop,
    write_coco,
    write_files,
    write_linemod,
    write_pictures,
    write_preprocessed,
    write_sixd,
    write_voc,
    write_yolo,
)
from PIL import Image

from rgbd_rcnn import InputError
from rgbd_rcnn.datasets.beside import has_depth
from rgbd_rcnn.datasets.dataset import open_dataset
from rgbd_rcnn.datasets.known import LINEMOD_CAMERA, is_linemod
from rgbd_rcnn.datasets.single import Calibrations
from rgbd_rcnn.evaluation.detections import Detections
from rgbd_rcnn.evaluation.results_file import read_results, write_results

CLASSES = {"classes.txt": "pen\nmug\n"}
COCO_FILE = "annotations/instances_train.json"


def write_flat_voc(root):
    for seed, stem in enumerate("ab"):
        write_pictures(root / f"{stem}.jpg", root / f"{stem}_depth.png", seed)
        write_files(root, {f"{stem}.xml": f"<annotation>{voc_object()}</annotation>"})
    return root


def write_devkit(root, years=(2007,)):
    for year in years:
        folder = write_voc(root / f"VOC{year}", {f"{stem}{year % 2007 or ''}": voc_object() for stem in "ab"})
        write_files(folder, {"ImageSets/Main/trainval.txt": f"a{year % 2007 or ''}\n"})
    return root


NAMED = {
    "voc": partial(write_voc, frames=dict.fromkeys("ab", voc_object())),
    "voc, in one folder": write_flat_voc,
    "devkit": write_devkit,
    "coco": write_coco,
    "coco, under images": partial(write_coco, colour="images/train"),
    "coco, one depth folder": partial(write_coco, depth="depth"),
    "coco, roboflow": partial(write_coco, labels="train/_annotations.coco.json", depth="train/depth"),
    "coco, cvat": partial(write_coco, labels="annotations/instances_default.json", colour="images", depth="depth"),
    "coco, label studio": partial(
        write_coco, labels="result.json", colour="images", depth="depth", prefix="..\\up\\1\\"
    ),
    "coco, any name": partial(write_coco, labels="mugs.json", colour="rgb", depth="depth", prefix="rgb/"),
    "yolo": write_yolo,
    "yolo, roboflow": partial(write_yolo, colour="train/images", labels="train/labels", depth="train/depth"),
    "yolo, no split": partial(write_yolo, colour="images", labels="labels", depth="depth", names=CLASSES),
    "yolo, labelimg": partial(write_yolo, names={"labels/train/classes.txt": "pen\nmug"}),
    "yolo, darknet": partial(
        write_yolo, colour="obj", labels="obj", depth="obj/depth", names={"obj.names": "pen\nmug"}
    ),
}
NUMBERED = {
    "sixd": partial(write_sixd, scene=5),
    "bop": write_bop,
    "preprocessed": write_preprocessed,
    "linemod": write_linemod,
}


def names(source):
    return [frame.name for frame in open_dataset(source).frames]


def content(source):
    return [
        (
            frame.name,
            frame.boxes.tolist(),
            frame.labels,
            frame.ignored.tolist(),
            frame.read_depth().sum(),
            str(frame.camera),
        )
        for frame in open_dataset(source).frames
    ]


@pytest.mark.parametrize("kind", NAMED | NUMBERED)
def test_every_layout_gives_the_same_frames(tmp_path, kind):
    root = (NAMED | NUMBERED)[kind](tmp_path / "my däta+1 [x]:y")
    for folder in [root, *(path for path in root.rglob("*") if path.is_dir())]:
        litter = [".DS_Store", "Thumbs.db", "desktop.ini", "__MACOSX/a.png", "@eaDir/a.png"]
        write_files(folder, dict.fromkeys(litter + [f"._{path.name}" for path in folder.glob("*.*")], b"\0\5"))
    frames = open_dataset(root).frames
    assert [frame.id[1] for frame in frames] == (["a", "b"] if kind in NAMED else [0, 3])
    assert has_depth(frames)
    for frame in frames:
        assert (frame.boxes.tolist(), frame.labels) == ([EDGES], ("mug",) if kind in NAMED else (5,))
        assert frame.read_colour().shape == (48, 64, 3) and np.unique(frame.read_depth()).tolist() == [0, 800]
        assert Calibrations(None).of(frame.depth_path, (64, 48))[1] == frame.mm_per_unit


VARIANTS = {
    "mark": lambda text: b"\xef\xbb\xbf" + text,
    "crlf": lambda text: text.replace(b"\n", b"\r\n"),
    "cr": lambda text: text.replace(b"\n", b"\r"),
    "trailing blanks": lambda text: text.replace(b"\n", b" \n") + b"\n\n",
    "no last newline": lambda text: text.rstrip(),
    "blank lines": lambda text: b"\n" + text.replace(b"\n", b"\n\n"),
    "utf-16": lambda text: text.decode().encode("utf-16"),
    "capitals": lambda text: (
        text.upper().replace(b"MUG", b"mug").replace(b"A.PNG", b"a.PNG").replace(b"B.PNG", b"b.PNG")
    ),
}
MAY_BE_REFUSED = ("blank lines", "utf-16", "capitals")


@pytest.mark.parametrize("kind", ["voc", "coco", "yolo", "yolo, no split", *NUMBERED])
def test_label_files_as_editors_save_them(tmp_path, kind):
    expected = content((NAMED | NUMBERED)[kind](tmp_path))
    for path in tmp_path.rglob("*.*"):
        if path.suffix in (".png", ".jpg", ".dpt", ".ply"):
            continue
        clean = path.read_bytes()
        for name, change in VARIANTS.items():
            path.write_bytes(change(clean))
            try:
                assert content(tmp_path) == expected, (path, name)
            except InputError as error:
                assert name in MAY_BE_REFUSED and path.name in str(error)
        path.write_bytes(clean)


@pytest.mark.parametrize("kind", ["voc", "coco", "yolo"])
def test_a_camera_file_gives_the_intrinsics_and_the_unit(tmp_path, kind):
    write_files(NAMED[kind](tmp_path), {"camera.json": '{"fx": 9, "fy": 9, "cx": 4, "cy": 3, "depth_scale": 0.5}'})
    frame = open_dataset(tmp_path).frames[0]
    assert frame.camera[0].tolist() == [9, 0, 4] and frame.read_depth().max() == 400
    assert Calibrations(None).of(frame.depth_path, (64, 48))[1] == 0.5
    assert open_dataset(tmp_path, 2).frames[0].read_depth().max() == 1600


def test_a_depth_file_that_two_splits_could_own_is_refused(tmp_path):
    write_yolo(write_yolo(tmp_path, depth="depth"), "images/val", "labels/val", "depth")
    with pytest.raises(InputError, match=r"depth/a\.png: could be for .*/a.png or for .*/a.png"):
        open_dataset(f"{tmp_path}:train")


@pytest.mark.parametrize("kind", ["voc", "coco", "yolo"])
def test_misnamed_depth_still_counts_as_depth(tmp_path, kind):
    for frame in open_dataset(NAMED[kind](tmp_path)).frames:
        frame.depth_path.rename(frame.depth_path.with_stem(f"z{frame.name}"))
    assert has_depth(open_dataset(tmp_path).frames)
    shutil.rmtree(tmp_path / "depth")
    assert not has_depth(open_dataset(tmp_path).frames)


def coco_frame(root, labels):
    return open_dataset(write_files(write_coco(root), {COCO_FILE: json.dumps(labels)})).frames[0]


@pytest.mark.parametrize(
    ("changes", "boxes", "ignored"),
    [
        ({"iscrowd": 1}, [EDGES], [True]),
        ({"iscrowd": "0", "category_id": "7"}, [EDGES], [False]),
        ({"category_id": 7.0}, [EDGES], [False]),
        ({"bbox": [-4.5, 40, 10, 20]}, [[0, 40, 5.5, 48]], [False]),
        ({"bbox": [9, 9, 3, 0]}, [], []),
    ],
)
def test_coco_boxes(tmp_path, changes, boxes, ignored):
    frame = coco_frame(tmp_path, coco_labels(**changes))
    assert (frame.boxes.tolist(), frame.ignored.tolist()) == (boxes, ignored)


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        (coco_labels(bbox=[0.1, 0.1, 0.5, 0.5]), "annotation 1: .*fractions"),
        (coco_labels(bbox=[100, 5, 20, 15]), "outside the 64×48"),
        (coco_labels(bbox=[10, 5, -2, 15]), "inverted"),
        (coco_labels(bbox="1234"), "four numbers"),
        (coco_labels(category_id=1), "no category has the id 1"),
        (coco_labels(image_id=1), "no image has the id 1"),
        (coco_labels(["a.png", "c.png"]), r"'c\.png': its picture is missing"),
        (coco_labels(["a.png", "a.png"]), "images 40 and 41 are both 'a'"),
        (coco_labels(["a.png"]) | {"images": [{"id": 40, "file_name": "a.png", "width": 48, "height": 64}]}, "EXIF"),
        (coco_labels() | {"categories": [{"id": 7, "name": "a"}, {"id": 7, "name": "b"}]}, "another category"),
        ([], "not COCO labels"),
    ],
)
def test_wrong_coco_labels_are_refused(tmp_path, labels, cause):
    with pytest.raises(InputError, match=rf"instances_train\.json.*{cause}"):
        coco_frame(tmp_path, labels)


def test_coco_pictures_of_one_stem_keep_their_folders(tmp_path):
    for depth, folder in enumerate(("x", "y"), 500):
        write_pictures(tmp_path / f"images/{folder}/1.JPG", tmp_path / f"depth/{folder}/1.png", 0, depth)
    write_files(tmp_path, {"labels.json": json.dumps(coco_labels(["x/1.jpg", "y/1.jpg"]))})
    assert [(frame.name, frame.read_depth().max()) for frame in open_dataset(tmp_path).frames] == [
        ("x/1", 500),
        ("y/1", 501),
    ]


def test_coco_results_have_the_files_own_ids(tmp_path, command):
    labels = coco_labels()
    labels["categories"].append({"id": 0, "name": "mug"})
    write_files(write_coco(tmp_path), {COCO_FILE: json.dumps(labels), "annotations/captions_train.json": "{}"})
    dataset, path = open_dataset(f"{tmp_path}:train"), tmp_path / "found.json"
    found = {(None, "b"): Detections(np.array([EDGES] * 2, float), np.array([0.5, 0.4]), ["mug", "cat"])}
    for numbering, ids in ((None, [("b", "mug"), ("b", "cat")]), (dataset.numbering, [(41, 7), (41, "cat")])):
        write_results(path, found, {(None, "b"): 0.1}, numbering)
        assert [(row["image_id"], row["category_id"]) for row in json.loads(path.read_text())] == ids
        assert read_results(path, dataset)[None, "b"].labels == ["mug", "cat"]
    path.write_text(path.read_text().replace(": 41,", ': "41",', 1).replace(": 7,", ': "7",'))
    assert json.loads(command("evaluate", path, "--imdb", tmp_path, "--json"))["mAP"] == 0.5
    joined = open_dataset(write_coco(tmp_path, "annotations/instances_val.json", "val", "depth/val"))
    with pytest.raises(InputError, match="joins several files"):
        read_results(path, joined)


def test_a_picture_in_two_coco_files_counts_once_unless_they_disagree(tmp_path):
    write_coco(write_coco(tmp_path, "all.json", "images"), "train.json", "images")
    assert names(tmp_path) == ["a", "b"]
    write_files(tmp_path, {"all.json": json.dumps(coco_labels(category_id=3))})
    with pytest.raises(InputError, match="labelled in two ways"):
        open_dataset(tmp_path)


@pytest.mark.parametrize(
    ("line", "extra", "boxes"),
    [
        ("", "", []),
        ("1.0\t0 0.5 0.5 1.5", "", [[0, 0, 16, 48]]),
        ("1 0.25 0.5 0.5 0.25 0.75 0.5 0.5 1", "", [[16, 12, 48, 48]]),
        (f"{YOLO_LINE.strip()} 0.9 0.9 2 0 0 0", "kpt_shape: [2, 3]", [EDGES]),
    ],
)
def test_yolo_boxes_outlines_and_keypoints(tmp_path, line, extra, boxes):
    write_files(write_yolo(tmp_path), {"labels/train/a.txt": line, "data.yaml": f"names: [pen, no]\n{extra}"})
    dataset = open_dataset(tmp_path)
    assert dataset.frames[0].boxes.tolist() == boxes and dataset.classes == ("no",)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("labels/train/a.txt", "\n1 20 12 20 15", "line 2: .*fractions"),
        ("labels/train/a.txt", "2 0.5 0.5 0.1 0.1", "has no class 2"),
        ("labels/train/a.txt", "1 0.5 0.5 0.1 0.1 0.9", "has 6 numbers"),
        ("labels/train/a.txt", "1 0,5 0,5 0,1 0,1", "'0,5'"),
        ("labels/train/c.txt", YOLO_LINE, "picture is missing"),
        ("data.yaml", "nc: 3\nnames: [a, b]", "nc is 3"),
        ("data.yaml", "names: mug", "a list of names"),
    ],
)
def test_wrong_yolo_labels_are_refused(tmp_path, name, text, cause):
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        open_dataset(write_files(write_yolo(tmp_path), {name: text}))


def test_yolo_labels_among_the_pictures_need_theirs_too(tmp_path):
    (NAMED["yolo, darknet"](tmp_path) / "obj/a.png").unlink()
    with pytest.raises(InputError, match=r"a\.txt: its picture is missing"):
        open_dataset(tmp_path)


def test_yolo_splits_and_backgrounds(tmp_path):
    write_yolo(tmp_path, "valid/images", "valid/labels", "valid/depth")
    write_yolo(tmp_path, "train/images", "train/labels", "train/depth")
    for split in ("valid", "unlabelled"):
        write_pictures(tmp_path / f"{split}/images/c.png", tmp_path / f"{split}/depth/c.png", 0)
    stated = "path: /elsewhere\ntrain: [few.txt]\nval: ../valid/images\nnames: [pen, mug]"
    write_files(tmp_path, {"data.yaml": stated, "few.txt": "C:\\old\\train\\images\\b.png\n"})
    assert [names(f"{tmp_path}{end}") for end in ("", ":train", ":val", ":train+valid")] == [
        list(stems) for stems in ("ababc", "b", "abc", "babc")
    ]
    assert open_dataset(f"{tmp_path}:val").frames[2].labels == ()


def test_py_faster_rcnns_names(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    devkit = write_devkit(tmp_path / "data/VOCdevkit", (2007, 2012))
    write_coco(tmp_path / "data/coco", "annotations/instances_minival2014.json", "images/val2014", "depth/val2014")
    assert (
        names("voc_2007_trainval") == names(f"{devkit}:voc_2007_trainval") == names("data:voc_2007_trainval") == ["a"]
    )
    assert names("voc_2007_trainval+voc_2012_trainval") == ["a", "a5"]
    assert names(devkit) == ["a", "b", "a5", "b5"] and names("coco_2014_minival") == ["a", "b"]
    assert open_dataset("voc_2007_trainval").name == "voc_2007_trainval"
    write_voc(tmp_path / "data/VOCdevkit2010/VOC2010")
    for source, cause in (
        ("voc_2010_test", "VOC2010: 'test' is neither"),
        ("voc_2011_test", "data/VOCdevkit2011/VOC2011"),
        ("voc_2007_trainval+nothing", "nothing: no such folder"),
        (f"voc_2007_trainval+{write_bop(tmp_path / 'bop')}", "cannot join"),
    ):
        with pytest.raises(InputError, match=cause):
            open_dataset(source)


def test_linemod_preprocessed_has_its_own_splits_and_one_object_a_scene(tmp_path):
    write_preprocessed(write_preprocessed(tmp_path), 2)
    poses = "[{obj_id: 1, obj_bb: [1, 1, 5, 5]}, {obj_id: 2, obj_bb: [10, 5, 19, 14]}]"
    write_files(tmp_path, {"data/02/gt.yml": f"0: {poses}\n3: {poses}"})
    assert names(f"{tmp_path}:train") == ["000002/000000", "000005/000000"]
    assert [(frame.id, frame.labels) for frame in open_dataset(f"{tmp_path}:test").frames] == [
        ((2, 3), (2,)),
        ((5, 3), (5,)),
    ]


def test_the_original_linemod_is_known_by_its_size(tmp_path):
    (write_linemod(write_linemod(tmp_path), "benchviseblue") / "cam_K.txt").unlink()
    with pytest.raises(InputError, match=r"needs a cam_K\.txt"):
        open_dataset(tmp_path)
    for path in tmp_path.rglob("*.jpg"):
        Image.new("RGB", (640, 480)).save(path)
    dataset = open_dataset(tmp_path)
    assert (
        dataset.classes == (2, 5) and is_linemod(dataset.frames) and (dataset.frames[0].camera == LINEMOD_CAMERA).all()
    )
    assert names(f"{tmp_path}:can") == names(tmp_path / "can") == ["000005/000000", "000005/000003"]


def test_a_linemod_object_of_ones_own_with_an_old_mesh(tmp_path):
    (write_linemod(tmp_path, "mug") / "mug/mesh.ply").unlink()
    matrix = [1, 0, 0, -0.1, 0, -1, 0, 0, 0, 0, -1, 0]
    transform = "12\n" + "".join(f"{number} {value}\n" for number, value in enumerate(matrix))
    write_files(
        tmp_path / "mug", {"OLDmesh.ply": ply([(100, 0, 0), (114, 0, 0), (100, 19, 0)]), "transform.dat": transform}
    )
    frame = open_dataset(tmp_path).frames[0]
    assert (frame.name, frame.labels, frame.boxes.tolist()) == ("mug/0", ("mug",), [EDGES])
