"""Real commands against nodes started with `ray start`."""

import re
import shutil
import sys
from collections import Counter
from pathlib import Path

import pytest
from commands import GATED, NETWORKS, wait_until
from pyarrow.fs import copy_files
from samples import assert_same_weights

pytestmark = [
    pytest.mark.ray,
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's namespaces and /proc"),
]
ROOT = Path(__file__).parents[2]
TWO = [*GATED, "--members", 2]


def test_a_worker_node_needs_no_data_no_out_and_no_code(
    cluster, s3, idx_folder, undisturbed, tmp_path
):
    (out := tmp_path / "out").mkdir()
    cluster.head("--num-cpus=0")
    cluster.worker("--num-cpus=2", hidden=[idx_folder, out, NETWORKS, ROOT / "src"])
    train = ["train", idx_folder, *TWO, "--engine", "ray", "--out"]
    cluster.rayens(*train, out).finish()
    assert_same_weights(out, undisturbed)

    filesystem, query = s3
    assert "Cannot write" in cluster.rayens(*train, f"s3://no-bucket/run{query}").finish(2)
    assert "s3://runs/first" in cluster.rayens(*train, f"s3://runs/first{query}").finish()
    copy_files(
        "runs/first/members", str(_folder(tmp_path / "got/members")), source_filesystem=filesystem
    )
    assert_same_weights(tmp_path / "got", undisturbed)
    there, here = (
        cluster.rayens("evaluate", "--trust-code", "--checkpoints", run).finish()
        for run in (f"s3://runs/first{query}", undisturbed)
    )
    assert re.search("ensemble .*", there)[0] == re.search("ensemble .*", here)[0]


def _folder(path):
    path.mkdir(parents=True)
    return path


def test_a_lost_node_costs_only_time(cluster, gate, idx_folder, undisturbed, tmp_path):
    cluster.head("--num-cpus=0")
    node = cluster.worker("--num-cpus=2")
    gate.close()
    command = cluster.rayens(
        "train", idx_folder, *TWO, "--engine", "ray", "--out", tmp_path / "run"
    )
    gate.catch(command, 2)
    node.kill()
    gate.open()
    command.wait_for(lambda: "Waiting for a node to join" in command.output, "its notice")
    cluster.worker("--num-cpus=2")
    assert command.finish().count("epoch 1/3") == 2
    assert_same_weights(tmp_path / "run", undisturbed)


@pytest.mark.parametrize(("gpus", "sharing"), [(5, [1] * 5), (2, [2, 3])])
def test_five_members_take_a_declared_gpu_each_or_share(
    cluster, gate, idx_folder, tmp_path, gpus, sharing
):
    cluster.head("--num-cpus=5", f"--num-gpus={gpus}")
    gate.close()
    command = cluster.rayens(
        "train", idx_folder, *GATED[:4], "--engine", "ray", "--out", tmp_path / "run"
    )
    gate.catch(command, 5)
    gate.open()
    assert sorted(Counter(re.findall(r"with GPU (\d)", command.finish())).values()) == sharing


def test_a_job_on_the_cluster_files_head_waits_for_gpus_and_takes_mnist_5k(cluster):
    cluster.head("--num-cpus=2", dashboard=True)
    job = ["submit", "--", "jobs/ensemble.py", "--epochs", 1, "--members", 1]
    refused = cluster.job(*job, "--device", "cuda", "--out", cluster.home / "refused").finish(1)
    assert "asks for 1 CPU and 1 GPU on one node" in refused

    shutil.copy(ROOT / "cluster.yaml", cluster.home / "ray_bootstrap_config.yaml")
    command = cluster.job(*job)
    notice = "Waiting for the autoscaler to add nodes: 1 of the members each need 1 CPU and 1 GPU"
    command.wait_for(lambda: notice in command.output, "its notice")
    cluster.worker("--num-cpus=4", "--num-gpus=1")
    output = command.finish()
    assert "Starting on Ray" in output
    assert "with GPU 0" in output
    run = cluster.home / "rayens" / "runs" / "mnist-5k-standard"
    assert f"The run is in {run}\n" in output
    assert len((run / "submission.csv").read_text().splitlines()) == 1001


def test_a_job_with_a_working_dir_is_stopped_resumed_and_keeps_its_results(
    cluster, gate, idx_folder, undisturbed, tmp_path
):
    project = tmp_path / "project"
    for source, name in ((ROOT / "jobs", "jobs"), (NETWORKS, "."), (idx_folder, "data")):
        shutil.copytree(source, project / name, dirs_exist_ok=True)
    head = cluster.head("--num-cpus=2", dashboard=True)
    job = ["--working-dir", ".", "--", "jobs/ensemble.py", "data", *TWO, "--out", "mine"]
    run = cluster.home / "rayens" / "mine"

    gate.close()
    command = cluster.job("submit", "--submission-id=first", *job, cwd=project)
    members = gate.catch(command, 2)
    cluster.job("stop", "first").finish()
    wait_until(lambda: not any(each.is_running() for each in members), "the members to stop")
    gate.open()

    output = cluster.job("submit", *job, cwd=project).finish()
    assert output.count("resumes at 33%") == 2
    assert f"The run is in {run}\n" in output
    assert_same_weights(run, undisturbed)

    def ours():
        titles = [" ".join(each.info["cmdline"] or []) for each in head.processes()]
        return [
            each for each in titles if re.match("ray::(Producer|Launcher|.*Train|_Queue)", each)
        ]

    wait_until(lambda: not ours(), "the job's actors to end")
