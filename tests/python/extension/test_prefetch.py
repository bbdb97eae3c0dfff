"""`Prefetch` when something goes wrong."""

import itertools
import os
import signal
import subprocess
import sys
import threading
import time

import extension
import pytest
import torch


def test_an_error_takes_the_place_of_its_value():
    steps = extension.steps(["ok", "fail", "ok"])
    assert next(steps) == 0
    with pytest.raises(ValueError, match="a bad row"):
        next(steps)
    assert list(steps) == [2]


def test_a_panic_is_an_exception_and_the_end():
    steps = extension.steps(["ok", "panic", "ok"])
    assert next(steps) == 0
    with pytest.raises(RuntimeError, match="a bug at 1"):
        next(steps)
    assert list(steps) == []


def test_the_thread_stops_when_the_iterator_is_dropped():
    before = extension.running()
    steps = extension.steps(["ok"], repeats=True)
    assert (next(steps), extension.running()) == (0, before + 1)
    del steps
    for _ in range(1000):
        if extension.running() <= before:
            return
        time.sleep(0.01)
    pytest.fail("the thread goes on")


@pytest.mark.parametrize("step", ["hang", "ok"])
def test_ctrl_c_ends_a_wait_and_an_endless_loop_in_c(step):
    steps = extension.steps([step], repeats=True)
    before = signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.05)
    with pytest.raises(KeyboardInterrupt):
        sum(steps)
    signal.signal(signal.SIGALRM, before)


def test_threads_share_the_values():
    steps, seen = extension.steps(["ok"] * 2000), []
    threads = [threading.Thread(target=lambda: seen.extend(list(steps))) for _ in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert sorted(seen) == list(range(2000))


def test_the_interpreter_exits_while_rust_works_and_a_daemon_waits():
    program = """
import extension, threading, time
hung, endless = extension.steps(["hang"]), extension.steps(["ok"], repeats=True)
threading.Thread(target=next, args=[hung], daemon=True).start()
time.sleep(0.1)
"""
    subprocess.run([sys.executable, "-c", program], check=True, timeout=60)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_gets_an_error():
    steps = extension.steps(["ok"], repeats=True)
    if (child := os.fork()) == 0:
        signal.alarm(60)
        try:
            next(steps)
        except RuntimeError as error:
            del steps
            os._exit(0 if "fork" in str(error) else 1)
        finally:
            os._exit(2)
    assert os.waitpid(child, 0)[1] == 0
    assert next(steps) == 0


class MadeInTheWorker(torch.utils.data.IterableDataset):
    def __iter__(self):
        return (extension.sample("Tokens", seed, True) for seed in extension.steps(["ok"] * 3))


@pytest.mark.filterwarnings("ignore:.*fork")
def test_the_advice_for_a_fork_works_in_a_data_loader():
    loader = torch.utils.data.DataLoader(MadeInTheWorker(), None, num_workers=1, timeout=60)
    assert [extension.is_sample("Tokens", seed, value) for seed, value in enumerate(loader)] == [True] * 3


class Shared(torch.utils.data.IterableDataset):
    def __iter__(self):
        worker = torch.utils.data.get_worker_info()
        return extension.share(5, worker.id, worker.num_workers)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_several_workers_need_a_share_each():
    with pytest.raises(RuntimeError, match="each of 2 workers may give the same values"):
        list(torch.utils.data.DataLoader(MadeInTheWorker(), None, num_workers=2, timeout=60))
    assert list(torch.utils.data.DataLoader(Shared(), None, num_workers=2, timeout=60)) == [0, 1, 2, 3, 4]


class SharedInPython(torch.utils.data.IterableDataset):
    def __iter__(self):
        worker = torch.utils.data.get_worker_info()
        return itertools.islice(extension.steps(["ok"] * 3).sharded(), worker.id, None, worker.num_workers)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_python_may_take_the_share():
    assert list(torch.utils.data.DataLoader(SharedInPython(), None, num_workers=2, timeout=60)) == [0, 1, 2]


class ByIndex(torch.utils.data.Dataset):
    def __len__(self):
        return 3

    def __getitem__(self, index):
        return sum(extension.steps(["ok"] * (index + 1)))


@pytest.mark.filterwarnings("ignore:.*fork")
def test_workers_that_are_given_indices_need_no_share():
    assert list(torch.utils.data.DataLoader(ByIndex(), None, num_workers=2, timeout=60)) == [0, 1, 3]
