import json
from dataclasses import replace

import numpy as np
import pytest
from untrained import noise, write_member, write_run

from rayens.cli.evaluate import describe_scores
from rayens.cli.inference import progress_bar
from rayens.cli.output import console
from rayens.workflows.finish import finish_run

TEST = noise(30, seed=1)


def test_evaluate_repeats_the_score_that_training_gave(command, tiny_run, idx_folder):
    trained = json.loads((tiny_run / "metrics.json").read_text())["test"]
    for data in ([], ["--data", idx_folder], [idx_folder]):
        outcome = command("evaluate", *data, "--checkpoints", tiny_run, "--json")
        for key in ("images", "errors", "accuracy", "nll", "members"):
            assert outcome.json[key] == trained[key]
        assert f"{trained['accuracy']:.2%}" in outcome.err and "member-1" in outcome.err


def test_evaluate_with_no_labels_prints_an_object_with_no_score(command, tiny_run):
    np.save("images.npy", np.zeros((3, 12, 12), np.uint8))
    words = ["--data", "images.npy", "--submission", "s.csv", "--tta", "--json"]
    outcome = command("evaluate", "--checkpoints", tiny_run, *words)
    assert outcome.json["accuracy"] is None
    assert "Wrote s.csv" in outcome.err


def test_predict_repeats_the_submission_that_training_wrote(
    command, tiny_run, idx_folder, tmp_path
):
    found = command("predict", idx_folder, "--checkpoints", tiny_run, "--json").json
    assert found["files"] == [str(tmp_path / "submission.csv")]
    written = (tmp_path / "submission.csv").read_text()
    assert written == (tiny_run / "submission.csv").read_text()
    assert [row.split(",")[1] for row in written.split()[1:]] == list(map(str, found["labels"]))


def test_inputs_after_the_checkpoints_are_explained(command, tiny_run, idx_folder):
    outcome = command("predict", "--checkpoints", tiny_run, idx_folder)
    assert outcome.status == 2 and "before --checkpoints" in outcome.err


def test_export_describes_its_graph(command, tiny_run):
    pytest.importorskip("onnxscript")
    outcome = command("export", "--checkpoints", tiny_run, "--out", "tiny.onnx")
    assert "[N, 1, 12, 12]" in outcome.out and not outcome.err


def test_a_note_on_one_split_names_it_and_a_shared_one_is_said_once(tmp_path, capsys):
    validation = replace(noise(20, seed=2), ids=np.arange(20).astype(str))
    run = write_run(tmp_path, [validation], validation, TEST, pseudo_labelled=9)
    write_member(run.member_file(0, "before-refit").local, pseudo_labelled=9)
    scores = dict(zip(("validation", "test"), finish_run(run, report=False), strict=True))

    describe_scores(scores, console())

    out = capsys.readouterr().out
    assert "Validation: The score is from before the refit" in out
    assert out.count("pseudo-labels") == 1
    figures = [
        text for each in scores.values() for text in (f"{each.accuracy:.2%}", str(each.errors))
    ]
    assert next(line for line in out.splitlines() if "ensemble " in line).split()[2:] == figures


@pytest.mark.parametrize(
    ("terminal", "done", "shown"), [(True, 5, True), (True, 9, False), (False, 5, False)]
)
def test_a_bar_appears_on_a_terminal_for_long_inputs(monkeypatch, capsys, terminal, done, shown):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr("rich.console.Console.is_terminal", terminal)
    with progress_bar() as progress:
        progress(done, 9)
    assert ("Predicting" in capsys.readouterr().err) == shown
