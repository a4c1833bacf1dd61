import json
from dataclasses import replace

import numpy as np
import pytest
from untrained import noise, write_member, write_run

from rayens.cli import main
from rayens.cli.evaluate import describe_scores
from rayens.cli.inference import progress_bar
from rayens.cli.output import console
from rayens.workflows.finish import finish_run

TEST = noise(30, seed=1)


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("signal.signal", lambda *handling: None)
    write_run(tmp_path / "run", test=TEST)
    np.save("images.npy", TEST.images)

    def run(words, status=0):
        with pytest.raises(SystemExit) as end:
            main(words.split())
        assert end.value.code == status
        return capsys.readouterr()

    return run


def test_evaluate_prints_one_object_and_the_table_on_stderr(command):
    out, err = command("evaluate --checkpoints run --report r.html --json")
    found = json.loads(out)
    assert found["accuracy"] == pytest.approx(1 - found["errors"] / 30)
    assert {"checkpoint", "parameters", "errors", "accuracy"} <= set(found["members"][2])
    assert f"{found['accuracy']:.2%}" in err and "member-2" in err and "Wrote r.html" in err


def test_evaluate_with_no_labels_prints_an_object_with_no_score(command):
    out, _ = command("evaluate --checkpoints run --data images.npy --submission s.csv --json")
    assert json.loads(out)["accuracy"] is None


def test_predict_says_where_it_wrote(command, tmp_path):
    out, _ = command("predict images.npy --checkpoints run")
    assert f"Wrote {tmp_path / 'submission.csv'}" in out
    out, _ = command("predict images.npy --checkpoints run --out again.csv --json")
    rows = (tmp_path / "submission.csv").read_text().split()[1:]
    assert json.loads(out)["labels"] == [row.split(",")[1] for row in rows]


def test_inputs_after_the_checkpoints_are_explained(command):
    _, err = command("predict --checkpoints run images.npy", status=2)
    assert "before --checkpoints" in err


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
