"""The limit on BLAS threads, with libraries that keep their setting for the process or for each thread."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from types import SimpleNamespace

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from evokern._runtime import blas


@pytest.fixture(params=[SimpleNamespace, threading.local], ids=["for the process", "for each thread"])
def threads(request, monkeypatch):
    setting = request.param()

    def count():
        return getattr(setting, "count", 8)

    def limit(limits):
        (restore := ExitStack()).callback(setattr, setting, "count", count())
        setting.count = limits
        return restore

    monkeypatch.setattr(blas, "_controller", lambda api: SimpleNamespace(limit=limit))
    return count


def installed_threads():
    return max(pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas")


def assert_overlapping_fits_each_have_one_thread_and_get_their_own_back(threads):
    with ThreadPoolExecutor(1) as other:
        before = threads(), other.submit(threads).result()
        first, second = blas.one_blas_thread(), blas.one_blas_thread()
        with first:
            other.submit(second.__enter__).result()
            assert threads() == 1
        assert other.submit(threads).result() == 1
        other.submit(second.__exit__, None, None, None).result()
        assert (threads(), other.submit(threads).result()) == before != (1, 1)


def test_overlapping_fits(threads):
    assert_overlapping_fits_each_have_one_thread_and_get_their_own_back(threads)


def test_overlapping_fits_on_the_installed_library():
    blas._aside(lambda: threadpool_limits(2, "blas"))
    try:
        assert_overlapping_fits_each_have_one_thread_and_get_their_own_back(installed_threads)
    finally:
        blas._aside(lambda: threadpool_limits(1, "blas"))


def test_a_fit_within_the_users_own_limit_has_one_thread_and_restores_it():
    with threadpool_limits(2, "blas"):
        with blas.one_blas_thread():
            assert installed_threads() == 1
        assert installed_threads() == 2


def test_workers_keep_to_the_limit_only_within_it(threads):
    with blas.one_blas_thread(), blas.thread_pool(1) as pool:
        assert pool.submit(threads).result() == 1
    with blas.thread_pool(1) as pool:
        assert pool.submit(threads).result() == threads() == 8
