import pytest

from momentbench.harness.cluster.resources import Allocation, request_for
from momentbench.harness.options.launches import OnCluster
from momentbench.harness.specs.spec import Resources

LAPTOP, HEAD, BIG, SMALL = {"CPU": 8}, {"CPU": 2}, {"CPU": 64, "GPU": 4}, {"CPU": 6, "GPU": 1}


@pytest.mark.parametrize(
    ("wanted", "nodes", "expected", "slots"),
    [
        ({}, [LAPTOP], Allocation(1, 0), 8),
        ({"parallel": 2}, [LAPTOP], Allocation(4, 0), 2),
        ({}, [HEAD, BIG], Allocation(16, 1), 4),
        ({}, [BIG, SMALL], Allocation(6, 1), 5),
        ({"gpus": 0.25}, [BIG], Allocation(4, 0.25), 16),
        ({"gpus": 0.4}, [BIG], Allocation(8, 0.4), 8),
        ({"gpus": 0.25, "parallel": 4}, [BIG], Allocation(16, 1), 4),
        ({"gpus": 0.25, "parallel": 10}, [BIG], Allocation(5, 0.3333), 12),
        ({"gpus": 0.25, "parallel": 30}, [BIG], Allocation(4, 0.25), 16),
        ({"gpus": 0, "cpus": 4}, [BIG], Allocation(4, 0), 16),
        ({"gpus": 1}, [LAPTOP], Allocation(1, 1), 0),
    ],
)
def test_trials_fill_the_nodes_without_oversubscribing_them(wanted, nodes, expected, slots):
    request = request_for(Resources(**wanted), nodes)
    assert (request, sum(map(request.slots, nodes))) == (expected, slots)


@pytest.mark.parametrize(
    ("given", "variable", "joined"),
    [(None, "head:6379", "head:6379"), ("auto", "head:6379", "auto"), ("local", "head:6379", None), (None, "", None)],
)
def test_rays_variable_names_the_cluster_unless_the_option_does(tmp_path, monkeypatch, given, variable, joined):
    monkeypatch.setenv("RAY_ADDRESS", variable)
    assert OnCluster(address=given).cluster == joined
