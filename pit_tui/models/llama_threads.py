"""Choosing llama.cpp's thread count from the cores that other processes leave idle."""

import os
import time

import psutil

_SAMPLE_SECONDS = 0.15
_IGNORED_LOAD = 0.35
"""The fraction of a core that other processes may use before a thread gives it up."""


def get_max_thread_count() -> int:
    """Return the number of physical cores, or of the CPUs that this process may use if that is smaller."""
    allowed_count = len(_get_allowed_cpus())
    return min(allowed_count, psutil.cpu_count(logical=False) or allowed_count)


class ThreadController:
    """Tracks the CPU load of other processes.

    llama.cpp's threads spin at a barrier after every operator. If one of them shares its core with another process,
    all the others wait out that process's time slice, hundreds of times for each token. One thread fewer is far faster.
    """

    def __init__(self) -> None:
        self._cpus = _get_allowed_cpus()
        self._max_thread_count = self._thread_count = get_max_thread_count()
        self._sample_time, self._foreign_seconds = time.monotonic(), self._read_foreign_seconds()

    def get_thread_count(self) -> int:
        """Return how many threads could have a core to themselves in the latest sampling interval."""
        if (elapsed := time.monotonic() - self._sample_time) >= _SAMPLE_SECONDS:
            foreign_seconds = self._read_foreign_seconds()
            idle_cores = len(self._cpus) - (foreign_seconds - self._foreign_seconds) / elapsed
            self._thread_count = max(1, min(self._max_thread_count, int(idle_cores + _IGNORED_LOAD)))
            self._sample_time, self._foreign_seconds = self._sample_time + elapsed, foreign_seconds
        return self._thread_count

    def _read_foreign_seconds(self) -> float:
        """Return the cumulative time that other processes have spent on the allowed CPUs."""
        cpu_times = [times for index, times in enumerate(psutil.cpu_times(percpu=True)) if index in self._cpus]
        return sum(times.user + times.system for times in cpu_times) - time.process_time()


def _get_allowed_cpus() -> set[int]:
    return os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else set(range(os.cpu_count() or 1))
