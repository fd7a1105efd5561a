"""The compile cache and the memory limit, as machines really have them."""

import gc
import runpy
import sys
from importlib import import_module
from types import ModuleType

import numba
import pytest

from evokern._runtime import resources
from evokern._runtime.compiling import compiled


def doubled(x):
    return 2 * x


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
def test_a_damaged_cache_is_rebuilt_and_an_unusable_one_ignored(tmp_path, monkeypatch, pattern):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    compiled(doubled)(1)
    (file,) = tmp_path.rglob(pattern)
    file.write_bytes(file.read_bytes()[:20])
    assert compiled(doubled)(2) == 4
    assert (again := compiled(doubled))(3) == 6
    assert again.stats.cache_hits
    file.unlink()
    file.mkdir()  # which not even the superuser can read or write as a file
    assert compiled(doubled)(4) == 8


def test_cached_code_does_not_outlive_what_it_calls_or_reads(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    monkeypatch.setitem(sys.modules, "helpers", helpers := ModuleType("helpers"))
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "outer.py").write_text("import helpers\ndef outer(x): return helpers.inner(x) + helpers.OFFSET")

    def result(factor, offset):
        (tmp_path / "inner.py").write_text(f"def inner(x): return {factor} * x")
        inner = runpy.run_path(tmp_path / "inner.py", run_name="helpers")["inner"]  # loading imports its module by name
        helpers.inner, helpers.OFFSET = numba.njit(inner), offset
        gc.collect()  # so that, as in a new process, nothing is left of the last compilation
        outer = compiled(import_module("outer").outer)
        return outer(1), bool(outer.stats.cache_hits)

    assert [result(2, 0), result(2, 0), result(3, 0), result(3, 1)] == [(2, False), (2, True), (3, False), (4, False)]


@pytest.mark.parametrize(
    ("membership", "limit"),
    [
        ("0::/jobs/7/step\n", "jobs/memory.max"),
        ("5:cpu:/\n4:memory:/jobs/7/step\n", "memory/jobs/7/memory.limit_in_bytes"),
        ("0::/unseen\n", "memory.max"),
    ],
)
def test_a_memory_limit_on_a_parent_group_counts(tmp_path, monkeypatch, membership, limit):
    for name, content in {"cgroup": membership, "jobs/7/step/memory.max": "max\n", limit: "2000000\n"}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content)
    monkeypatch.setattr(resources, "_CONTAINER_LIMITS", resources._cgroup_limits(tmp_path / "cgroup", tmp_path))
    assert resources.total_memory() == 2_000_000
