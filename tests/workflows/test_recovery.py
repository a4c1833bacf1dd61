"""Faults inflicted on the real command, on both engines."""

import os
import signal
import sys
from pathlib import Path

import psutil
import pytest
from commands import GATED, wait_until
from samples import assert_same_weights

from rayens.checkpoint import Checkpoint

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
RAY = pytest.param("ray", marks=[pytest.mark.ray, pytest.mark.slow])
BOTH_ENGINES = pytest.mark.parametrize("engine", ["local", RAY])


@pytest.fixture
def run(tmp_path):
    return tmp_path / "run"


@pytest.fixture
def train(start, idx_folder, run):
    def train(engine, *words, members=2):
        options = ["--engine", engine, "--members", members, "--out", run]
        return start("train", idx_folder, *GATED, *options, *words)

    return train


def saved(run, member):
    return run / "unfinished" / f"member-{member}.safetensors"


def listening():
    return {each.laddr for each in psutil.net_connections() if each.status == psutil.CONN_LISTEN}


@BOTH_ENGINES
def test_a_killed_member_resumes_while_the_other_goes_on(train, gate, run, undisturbed, engine):
    gate.close()
    command = train(engine)
    victim, _ = gate.catch(command, 2)
    victim.kill()
    gate.open()
    output = command.finish()
    assert output.count("resumes from its last checkpoint") == 1
    assert output.count("epoch 1/3") == 2
    assert_same_weights(run, undisturbed)
    command.assert_nothing_left()


@pytest.mark.ray
@pytest.mark.slow
def test_a_killed_producers_shards_are_made_again(train, start, gate, run, idx_folder, tmp_path):
    longer = [*GATED[:2], "--epochs", 12, *GATED[4:], "--members", 1]  # than it orders ahead
    start("train", idx_folder, *longer, "--out", tmp_path / "calm").finish()
    gate.close()
    command = start("train", idx_folder, *longer, "--out", run, "--engine", "ray", "--producers", 3)
    gate.catch(command)
    producers = [each for each in command.processes() if "ray::Producer" in each.cmdline()[0]]
    assert len(producers) == 3
    for producer in producers:
        producer.kill()
    gate.open()
    assert "resumes" not in command.finish()
    assert_same_weights(run, tmp_path / "calm")


@BOTH_ENGINES
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL], ids=["ctrl-c", "kill-9"])
def test_a_stopped_driver_leaves_nothing_and_the_same_command_resumes(
    train, gate, run, undisturbed, engine, stop
):
    ports = listening()
    gate.close()
    command = train(engine)
    gate.catch(command, 2)
    wait_until(lambda: saved(run, 0).exists() and saved(run, 1).exists(), "the checkpoints")
    if stop == signal.SIGINT:
        os.killpg(command.process.pid, stop)  # as a terminal does
        assert "Traceback" not in command.finish(130)
    else:
        command.process.kill()
    gate.open()
    command.assert_nothing_left()
    # A killed process loses its environment, and so its mark, a moment before its sockets.
    wait_until(lambda: listening() <= ports, "its ports to close", seconds=10)

    output = train(engine).finish()
    assert output.count("resumes at 33%") == 2
    assert "epoch 1/3" not in output
    assert_same_weights(run, undisturbed)


@BOTH_ENGINES
def test_a_member_that_keeps_failing_ends_the_run_with_its_own_error(
    train, start, gate, run, undisturbed, engine
):
    train("local", members=1).finish()
    (gate.folder / "broken").touch()
    command = train(engine)
    assert "member 1 failed 3 times: ArithmeticError: the network is broken" in command.finish(1)
    command.assert_nothing_left()
    assert "member-0" in start("evaluate", "--checkpoints", run, "--trust-code").finish()
    (gate.folder / "broken").unlink()
    assert "member 0" not in train("local").finish()
    assert_same_weights(run, undisturbed)


@BOTH_ENGINES
def test_a_diverging_member_ends_the_run(train, engine):
    output = train(engine, "--set", "optimizer.rate=1e30", members=1).finish(1)
    assert "member 0 failed: the loss became nan" in output
    assert "Traceback" not in output


def test_a_second_command_is_kept_out_and_a_full_disk_leaves_the_last_checkpoint(
    train, gate, run, undisturbed
):
    gate.close()
    command = train("local")
    gate.catch(command, 2)
    assert "Another rayens command is writing" in train("local").finish(2)

    command.process.rlimit(psutil.RLIMIT_FSIZE, (8000, 8000))  # A write now stops part-way.
    gate.open()
    assert "The earlier checkpoints are intact" in command.finish(1)
    assert sorted((run / "unfinished").iterdir()) == [saved(run, 0), saved(run, 1)]
    assert len(Checkpoint.from_bytes(saved(run, 0).read_bytes()).header.history) == 1
    train("local").finish()
    assert_same_weights(run, undisturbed)


@pytest.mark.ray
def test_a_private_ray_gives_the_local_weights_quietly_and_keeps_to_itself(train, run, undisturbed):
    def unroutable():
        """How often the kernel found no route. With only loopback, that is any outside address."""
        names, counts = (
            line.split() for line in Path("/proc/net/snmp").read_text().split("\n")[:2]
        )
        return counts[names.index("OutNoRoutes")]

    ports, attempts = listening(), unroutable()
    command = train("ray", "--producers", 3)
    progress = command.finish().partition("parameters")[0]
    assert_same_weights(run, undisturbed)
    openings = {line.split()[0] for line in progress.split("\n") if line.strip()}
    assert openings - {"Waiting"} == {"Starting", "member"}  # A busy machine makes Ray wait.
    command.assert_nothing_left()
    assert listening() <= ports
    if [name for name, link in psutil.net_if_stats().items() if link.isup] != ["lo"]:
        pytest.skip("seeing attempts to connect needs a loopback-only network, as .ci/run makes")
    assert unroutable() == attempts
