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
        ("- 1", "expected keys and values"),
        ("EXP_DIR: !!python/name:os.getcwd", "not valid YAML"),
    ],
)
def test_a_bad_config_is_named_with_the_cause(tmp_path, content, cause):
    (tmp_path / "a.yml").write_text(content)
    with pytest.raises(InputError, match=r"a\.yml") as caught:
        Settings().overridden(tmp_path / "a.yml")
    assert cause in str(caught.value)
