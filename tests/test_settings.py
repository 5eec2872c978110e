import pytest

from rgbd_rcnn import InputError
from rgbd_rcnn.settings import Settings
from rgbd_rcnn.shipped import CONFIGS, DEFAULT_CONFIG


def test_the_thesis_config_leaves_nothing_of_the_default_recipe():
    thesis = Settings().overridden(CONFIGS / "thesis.yml")
    assert Settings().overridden(DEFAULT_CONFIG).overridden(CONFIGS / "thesis.yml") == thesis
    assert thesis.train == Settings().train and (thesis.test.nms, thesis.test.nms_across_classes) == (0.7, True)


@pytest.mark.parametrize("text", ["400", "[400]", "(400,)"])
def test_scales_as_users_type_them(text):
    assert Settings().overridden(None, ["TRAIN.SCALES", text]).train.scales == (400,)


def test_py_faster_rcnns_other_keys_are_accepted_at_their_defaults(tmp_path, caplog):
    (tmp_path / "a.yml").write_text("""
TRAIN: {ASPECT_GROUPING: True, USE_PREFETCH: False, SNAPSHOT_INFIX: '', BBOX_REG: True, BBOX_THRESH: 0.5,
  BBOX_INSIDE_WEIGHTS: !!python/tuple [1.0, 1.0, 1.0, 1.0], RPN_BBOX_INSIDE_WEIGHTS: !!python/tuple [1, 1, 1, 1],
  BBOX_NORMALIZE_TARGETS: True, RPN_POSITIVE_WEIGHT: -1.0, SCALES: !!python/tuple [600]}
TEST: {SVM: False, BBOX_REG: True, PROPOSAL_METHOD: selective_search}
PIXEL_MEANS: [[[102.9801, 115.9465, 122.7717]]]
DEDUP_BOXES: 0.0625
EPS: 1e-14
ROOT_DIR: /a
DATA_DIR: /a/data
MODELS_DIR: /a/models
MATLAB: matlab
USE_GPU_NMS: True
GPU_ID: 0
""")
    caplog.set_level("INFO", "rgbd_rcnn")
    assert Settings().overridden(tmp_path / "a.yml") == Settings()
    assert "a.yml: DATA_DIR has no effect here" in caplog.text


def test_set_comes_after_the_file(tmp_path):
    (tmp_path / "a.yml").write_text("TEST: {NMS: 0.4, SCORE_THRESH: 1e-3}\nTRAIN:\n")
    test = Settings().overridden(tmp_path / "a.yml", ["TEST.NMS", "0.6"]).test
    assert (test.nms, test.score_thresh) == (0.6, 0.001)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("TRAIN: {SCALE: [300]}", "unknown key TRAIN.SCALE; did you mean TRAIN.SCALES?"),
        ("TEST: {NMS: 3}", "TEST.NMS cannot be 3"),
        ("TRAIN: {IMS_PER_BATCH: 2}", "TRAIN.IMS_PER_BATCH cannot be 2"),
        ("DEPTH_RANGE: [900, 400]", "smaller value comes first"),
        ("TRAIN: [", "not valid YAML"),
        ("TRAIN: {BBOX_REG: False}", "TRAIN.BBOX_REG cannot be False"),
        ("TRAIN: {BBOX_INSIDE_WEIGHTS: [1, 1, 0, 0]}", "TRAIN.BBOX_INSIDE_WEIGHTS cannot be 0"),
        ("TRAIN: {RPN_POSITIVE_WEIGHT: 0.5}", "TRAIN.RPN_POSITIVE_WEIGHT cannot be 0.5"),
        ("TEST: {SVM: True}", "TEST.SVM cannot be True"),
        ("PIXEL_MEANS: [[[1, 2]]]", "PIXEL_MEANS cannot be"),
        ("CLASSES: [a, a]", "named twice"),
        ("CLASSES: absent.txt", "absent.txt: No such file"),
        ("DEPTH_SCALE: 0", "DEPTH_SCALE cannot be 0"),
        ("- 1", "expected keys and values"),
        ("EXP_DIR: !!python/name:os.getcwd", "not valid YAML"),
    ],
)
def test_a_bad_config_is_named_with_the_cause(tmp_path, content, cause):
    (tmp_path / "a.yml").write_text(content)
    with pytest.raises(InputError, match=r"a\.yml") as caught:
        Settings().overridden(tmp_path / "a.yml")
    assert cause in str(caught.value)
