from collections import Counter

import numpy as np
import pytest

from unletter_trainer.job.placement import Node, node_for, worker_slots


def nodes(**resources):
    return [Node(name, name, given) for name, given in resources.items()]


def counts(*arguments):
    return Counter(node.id for node, _ in worker_slots(*arguments))


def test_with_roles_each_service_keeps_to_its_own_nodes():
    cluster = nodes(a={"head": 1}, b={"trainer": 1, "CPU": 8}, c={"synth_worker": 2, "CPU": 1})
    assert node_for("trainer", cluster, True).id == "b"
    assert node_for("policy", cluster, False) is None
    assert counts(cluster, None, cluster[1], False) == {"c": 2}


def test_without_roles_the_trainer_takes_the_gpu_and_workers_spread():
    cluster = nodes(head={}, big={"CPU": 64}, gpu={"CPU": 4, "GPU": 1})
    assert [node_for("trainer", cluster, gpu).id for gpu in (True, False)] == ["gpu", "big"]
    assert counts(cluster, None, cluster[2], True) == {"big": 10, "gpu": 4}
    assert counts(cluster[2:], None, cluster[2], False) == {"gpu": 1}


@pytest.mark.parametrize("seed", range(20))
def test_a_given_count_is_met_and_every_node_takes_part_by_default(seed):
    rng = np.random.default_rng(seed)
    cluster = nodes(
        **{f"n{i}": {"CPU": int(rng.integers(1, 9))} for i in range(rng.integers(1, 9))}
    )
    wanted = int(rng.integers(1, 40))
    assert (
        len({(node.id, n) for node, n in worker_slots(cluster, wanted, cluster[0], False)})
        == wanted
    )
    assert counts(cluster, None, cluster[0], False).keys() >= {node.id for node in cluster[1:]}


def test_a_gpu_that_only_ray_counts_leaves_the_cores_to_the_trainer():
    node = Node("a", "a", {"CPU": 10, "GPU": 1})
    counts = [len(worker_slots([node], None, node, on_gpu)) for on_gpu in (True, False)]
    assert counts == [8, 2]
