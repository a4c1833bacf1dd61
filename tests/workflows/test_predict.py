import numpy as np
import pandas as pd
import pytest
from PIL import Image
from untrained import SCHEMA, noise, plain_votes, write_run

from rayens import InputError, evaluate, export, predict
from rayens.ensemble import Member

IMAGES = noise(12, seed=1).images
IDS = [f"case-{number}" for number in range(12)]


@pytest.fixture
def expected(tmp_path, monkeypatch):
    """In the working folder, a run and a competition; returns the test images' probabilities."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data").mkdir()
    table = pd.DataFrame(IMAGES.reshape(12, -1), pd.Index(IDS, name="id")).add_prefix("pixel")
    table.to_csv("data/test.csv")
    sample = pd.DataFrame({"id": IDS[::-1], "animal": "ant"})
    sample.to_csv("data/sample_submission.csv", index=False)
    return plain_votes(write_run(tmp_path / "run", test=noise(5)), IMAGES).mean(axis=0)


def labels_of(probabilities):
    return [SCHEMA.classes[each] for each in probabilities.argmax(axis=1)]


def test_a_table_gets_the_competitions_form_and_its_probabilities(expected):
    for _ in range(2):  # Its own earlier output may be replaced, even beside the data.
        found = predict(
            "data",
            "run",
            out="data/out.csv",
            probabilities="p.csv",
            precision="float32",
            device="cpu",
        )

    assert (found.ids, found.labels) == (IDS, labels_of(expected))
    submission = pd.read_csv("data/out.csv").to_dict("list")
    assert submission == {"id": IDS[::-1], "animal": found.labels[::-1]}
    table = pd.read_csv("p.csv", index_col="id")
    assert (table.index.tolist(), tuple(table)) == (IDS, SCHEMA.classes)
    assert table.to_numpy() == pytest.approx(expected, abs=1e-3)


def test_pictures_are_answered_in_the_order_given(expected, tmp_path):
    names = ["b.png", "c.png", "a.png"]
    for name, image in zip(names, IMAGES, strict=False):
        Image.fromarray(image[0]).save(name)

    assert predict(names, "run", default_out=True).files == []
    predict(names, "run", out="out.csv", sheet="sheet.png")

    table = pd.read_csv("out.csv")
    assert list(table) == ["file", "label", "confidence"]
    assert (table["file"].tolist(), table["label"].tolist()) == (names, labels_of(expected[:3]))
    with Image.open("sheet.png") as sheet:
        assert sheet.format == "PNG"


def test_the_default_output_replaces_nothing(expected, tmp_path):
    (tmp_path / "submission.csv").write_text("mine")
    assert predict("data", "run").files == []

    [written] = predict("data", "run", default_out=True).files

    assert written == str(tmp_path / "submission-2.csv")
    assert (tmp_path / "submission.csv").read_text() == "mine"


@pytest.mark.parametrize(
    ("source", "out", "message"),
    [
        ("data/test.csv", "data/../data/test.csv", "is an input"),
        ("data/test.csv", "link.csv", "is an input"),
        ("data/test.csv", "data/sample_submission.csv", "is an input"),
        ("data", "data/test.csv", "is an input"),
        ("data", "run/members/member-1.safetensors", "is an input"),
        ("data", "run/splits/test.npz", "is an input"),
        ("data", "run/run.json", "is an input"),
        ("data", "run", "is a folder"),
        ("data", "run/run.json/out.csv", "Cannot write"),
    ],
)
def test_a_bad_output_is_refused_before_any_work(
    expected, tmp_path, monkeypatch, source, out, message
):
    (tmp_path / "link.csv").symlink_to("data/test.csv")
    monkeypatch.delattr(Member, "probabilities")
    with pytest.raises(InputError, match=message):
        predict(source, "run", out=out)
    with pytest.raises(InputError, match=message):
        evaluate("run", source, report=out)


def test_two_outputs_cannot_share_a_file(expected):
    with pytest.raises(InputError, match="--out and --probabilities both name"):
        predict(np.asarray(IMAGES), "run", out="a.csv", probabilities="./a.csv")


def test_an_export_cannot_replace_a_member(expected):
    pytest.importorskip("onnxscript")
    with pytest.raises(InputError, match="is an input"):
        export("run", "run/members/member-0.safetensors")
