import json

import numpy as np
import pytest
from untrained import noise, plain_probabilities, write_member

from rayens import InputError, export
from rayens.data import Schema


def test_onnxruntime_agrees_with_torch_at_any_batch_size(tmp_path):
    onnxruntime = pytest.importorskip("onnxruntime")
    schema = Schema(shape=(3, 8, 10), classes=("ant", "bée", '"cat"'))
    other = "pad 1, conv 4 stride 2 relu norm, average, dense"
    files = [
        write_member(tmp_path / "a", 0, schema),
        write_member(tmp_path / "b", 3, schema, other),
    ]

    out = export(files, tmp_path / "model.onnx").out

    session = onnxruntime.InferenceSession(out)
    for count in (1, 37):
        images = noise(count, schema).images
        [found] = session.run(["probabilities"], {"images": images})
        expected = np.mean([plain_probabilities(file, images) for file in files], axis=0)
        assert found == pytest.approx(expected, abs=1e-5)
    metadata = session.get_modelmeta().custom_metadata_map
    assert json.loads(metadata["classes"]) == list(schema.classes)
    assert b"classifier.py" not in (tmp_path / "model.onnx").read_bytes()


def test_a_missing_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr("rayens.workflows.export.find_spec", lambda name: None)
    with pytest.raises(InputError, match=r"rayens\[onnx\]"):
        export(write_member(tmp_path / "a"), tmp_path / "model.onnx")
