import json
import os
import signal
from dataclasses import dataclass

import pytest
import torch
from commands import BIN, GATED, NETWORKS, Command, Gate
from samples import TINY, write_idx_folder

import rayens
from rayens import cli


def pytest_configure():
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # or importing onnxruntime calls outside addresses
    torch.set_num_threads(1)  # Tests' tensors are small, and idle threads spin.


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not torch.cuda.is_available():
        pytest.skip("needs a CUDA device")


@pytest.fixture(scope="session")
def idx_folder(tmp_path_factory):
    """240 training and 60 test images of 12×12, in three classes."""
    return write_idx_folder(tmp_path_factory.mktemp("data") / "patterns")


@pytest.fixture(scope="session")
def tiny_run(idx_folder, tmp_path_factory):
    """A finished run of two members on `idx_folder`. Copy it before changing it."""
    out = tmp_path_factory.mktemp("runs") / "tiny"
    rayens.train(idx_folder, out=out, members=2, epochs=3, settings={"network": TINY}, threads=1)
    return out


@pytest.fixture
def one_core(monkeypatch):
    """Members then train in this process, in turn, which saves starting others."""
    monkeypatch.setattr("rayens.training.local.cores", lambda: 1)


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def command(capsys, monkeypatch, tmp_path, one_core):
    """Runs the command line in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(NETWORKS)
    handler = signal.getsignal(signal.SIGTERM)

    def run(*words):
        with pytest.raises(SystemExit) as exit_:
            cli.main([str(word) for word in words])
        return Outcome(exit_.value.code, *capsys.readouterr())

    yield run
    signal.signal(signal.SIGTERM, handler)


@pytest.fixture
def gate(tmp_path):
    (tmp_path / "gate").mkdir()
    return Gate(tmp_path / "gate")


@pytest.fixture
def start(tmp_path, gate):
    """Starts `rayens` in the background, and ends whatever is left of it after the test."""
    commands = []

    def start(*words, program=BIN / "rayens", **options):
        options = {"GATE": gate.folder, "RAY_ADDRESS": "local"} | options
        commands.append(Command([program, *words], tmp_path, **options))
        return commands[-1]

    yield start
    for each in commands:
        each.kill()


@pytest.fixture(scope="session")
def undisturbed(idx_folder, tmp_path_factory):
    """Two gated members, trained locally with the gate open."""
    folder = tmp_path_factory.mktemp("undisturbed")
    words = [BIN / "rayens", "train", idx_folder, *GATED, "--members", 2, "--out", folder / "run"]
    Command(words, folder).finish()
    return folder / "run"
