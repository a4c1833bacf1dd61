from pathlib import Path

import pytest
import yaml
from ray.autoscaler._private.util import prepare_config, validate_config

from rayens import InputError
from rayens.compute import Compute
from rayens.distributed.placement import Capacity, Node, launchable_nodes, place

CLUSTER_FILE = Path(__file__).parents[2] / "cluster.yaml"


def placed(nodes, members=5, launchable=(), open_ended=False, **options):
    capacity = Capacity(nodes, list(launchable), open_ended)
    placement = place(capacity, members, Compute(engine="ray", **options))
    return placement.member, placement.at_once


@pytest.mark.parametrize(
    ("nodes", "options", "member", "at_once"),
    [
        ([Node(4, 1)] * 5, {}, Node(1, 1), 5),
        ([Node(8, 2)], {}, Node(1, 0.3333), 5),
        ([Node(8, 2)], {"gpus_per_member": 1}, Node(1, 1), 2),
        ([Node(8, 2)], {"gpus_per_member": 0.6}, Node(1, 0.6), 2),
        ([Node(2, 1)], {}, Node(1, 0.2), 2),
        ([Node(8, 2)], {"device": "cpu"}, Node(1), 5),
        ([Node(16)], {}, Node(3), 5),
        ([Node(4)] * 4, {}, Node(2), 5),
        ([Node(2)], {}, Node(0.6666), 3),
        ([Node(2)], {"cpus_per_member": 1}, Node(1), 2),
        ([Node(0), Node(4)], {"threads": 2}, Node(2), 2),
    ],
)
def test_five_members_spread_share_or_queue(nodes, options, member, at_once):
    assert placed(nodes, **options) == (member, at_once)


@pytest.mark.parametrize(
    ("options", "asked"), [({"threads": 6}, "6 CPUs"), ({"device": "cuda"}, "1 CPU and 1 GPU")]
)
def test_what_can_never_be_met_says_what_was_asked_and_what_exists(options, asked):
    with pytest.raises(InputError, match=f"asks for {asked} on one node.*2 with 4 CPUs"):
        placed([Node(4)] * 2, **options)


def test_kuberays_autoscaler_is_trusted_to_find_gpus():
    assert placed([Node(2)], open_ended=True, device="cuda") == (Node(1, 1), 5)


def test_the_cluster_file_is_valid_closed_and_gives_five_gpus_from_zero():
    config = prepare_config(yaml.safe_load(CLUSTER_FILE.read_text()))
    validate_config(config)
    assert config["auth_mode"] == "token"
    assert not any(word in str(config) for word in ("0.0.0.0", "latest"))
    assert config["available_node_types"]["gpu"]["min_workers"] == 0
    assert placed([Node(8)], launchable=launchable_nodes(CLUSTER_FILE)) == (Node(1, 1), 5)
