from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

from evokern._runtime.caching import cached


def test_instances_compute_side_by_side_and_only_once():
    meeting = Barrier(2, timeout=30)  # broken if one instance had to wait for the other

    class Lazy:
        @cached
        def value(self):
            return meeting.wait()

    pair = [Lazy(), Lazy()]
    with ThreadPoolExecutor(2) as pool:
        values = list(pool.map(lambda lazy: lazy.value, pair))
    assert sorted(values) == [0, 1]
    assert [lazy.value for lazy in pair] == values
