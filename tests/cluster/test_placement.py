import itertools

from hypothesis import given, settings
from hypothesis import strategies as st

from cluster.placement import packing_for, place

layouts = st.dictionaries(st.sampled_from("abcdefghij"), st.sampled_from(["head", "edge"]))


@settings(derandomize=True, deadline=None)
@given(st.lists(layouts, max_size=5), st.integers(1, 4))
def test_each_camera_has_one_host_on_its_node_and_keeps_it(changes, per_actor):
    names, hosts = map(str, itertools.count()), {}
    for nodes in changes:
        before, hosts = hosts, place(nodes, per_actor, hosts, names)
        placed = [(camera, host.node) for host in hosts.values() for camera in host.cameras]
        assert sorted(placed) == sorted(nodes.items())
        assert all(1 <= len(host.cameras) <= per_actor for host in hosts.values())
        for name, host in before.items():
            staying = [camera for camera in host.cameras if nodes.get(camera) == host.node]
            assert all(camera in hosts[name].cameras for camera in staying)
        assert place(nodes, per_actor, hosts, names) == hosts


def test_packing_follows_the_machine():
    assert packing_for(8, cores=2, memory_bytes=8 * 2**30) == 1
    assert packing_for(300, cores=2, memory_bytes=8 * 2**30) == 150
    assert packing_for(300, cores=96, memory_bytes=256 * 2**30) == 1
    assert packing_for(8, cores=96, memory_bytes=2**30) == 4
