import os
import sqlite3
import subprocess
from contextlib import closing

import pytest

from heuristics.store import Store
from heuristics.workers import Task, open_workers
from minicc.errors import InputError


def test_a_stored_result_is_not_computed_again(tmp_path):
    calls = []

    def square(n):
        calls.append(n)
        return n * n, 0

    for numbers in ([1, 2], [3, 2, 1]):
        with open_workers(1, cache=str(tmp_path)) as workers:
            results = workers.run([Task(square, (n,), (n,)) for n in numbers])
        assert results == [[n * n, 0] for n in numbers]
    assert calls == [1, 2, 3]


def test_a_dead_worker_is_replaced(tmp_path):
    # The shell kills the worker that started it, unless it has done so before.
    script = 'if mkdir "$0" 2>/dev/null; then kill -9 $PPID; fi'
    task = Task(subprocess.call, (["sh", "-c", script, str(tmp_path / "died")],), "kill")
    with open_workers(2, cache=str(tmp_path)) as workers:
        assert workers.run([Task(abs, (-4,), "abs"), task]) == [4, 0]
    assert (tmp_path / "died").exists()


def test_workers_that_always_die_are_an_error(tmp_path):
    with (
        open_workers(2, cache=str(tmp_path)) as workers,
        pytest.raises(InputError, match="keep dying"),
    ):
        workers.run([Task(os._exit, (1,), None)])


def test_a_full_disk_loses_nothing_that_was_stored(tmp_path):
    with closing(Store(tmp_path)) as store:
        store.put("small", "1")
        store.connection.execute("PRAGMA max_page_count = 4")
        with pytest.raises(InputError, match="disk is full"):
            store.put("large", f'"{os.urandom(100_000).hex()}"')
    with closing(Store(tmp_path)) as store:
        assert (store.get("small"), store.get("large")) == (1, None)


def test_two_runs_share_a_store(tmp_path):
    with closing(Store(tmp_path)) as one, closing(Store(tmp_path)) as other:
        one.put("a", "1")
        other.put("a", "1")
        other.put("b", "[2]")
        assert (other.get("a"), one.get("b")) == (1, [2])
    with closing(sqlite3.connect(tmp_path / "training.sqlite")) as connection:
        assert connection.execute("SELECT count(*) FROM results").fetchone() == (2,)


def test_a_damaged_store_is_named(tmp_path):
    (tmp_path / "training.sqlite").write_text("not a database, but long enough to have a header")
    with pytest.raises(InputError, match=r"training\.sqlite.*delete it"):
        Store(tmp_path)
