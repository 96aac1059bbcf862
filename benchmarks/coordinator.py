"""What a batch costs the one coordinator, and so how many Dask workers it can keep busy."""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil  # type: ignore[import-untyped]

from benchmarks.loopback import Loopback
from ptofuzz.campaign.nightly.policy import Nightly
from ptofuzz.campaign.policy import Settings
from ptofuzz.targets.target import Target
from ptoir.types import ARCHS

_WARM_UP = 16
"""The first batches are small, and nearly each of their programs is new to the corpus."""
_A_NIGHT = 8 * 3600.0


def print_coordinator_cost(seed: int, batches: int = 16) -> None:
    """Idle polls count too, and more workers would share those, so the number of workers is a low one."""
    with tempfile.TemporaryDirectory(prefix="ptofuzz-bench-") as name, Loopback(Path(name)) as dask:
        scheduler = psutil.Process(dask.start(workers=2).scheduler.pid)
        folders = Path(name, "crashes"), Path(name, "state")
        nightly = Nightly(Settings(Target(), ARCHS, seed, 1, _A_NIGHT, scheduler=dask.address), *folders)
        figures, readings = nightly.campaign.figures, []

        def read() -> None:
            if figures.batches >= _WARM_UP:
                cpu = time.process_time(), sum(scheduler.cpu_times()[:2]), sum(figures.cpu_seconds.values())
                readings.append((figures.batches, figures.programs, *cpu))
            if figures.batches >= _WARM_UP + batches:
                nightly.campaign.stop()

        nightly.run(read)
    count, *totals = np.subtract(readings[-1], readings[0])
    programs, coordinator, dasks, worker = (each / count for each in totals)
    print(
        f"a batch of {programs:.0f} programs costs a worker {worker:.2f} CPU-seconds, "
        f"the coordinator {1000 * coordinator:.0f} ms and Dask's scheduler {1000 * dasks:.0f} ms"
    )
    print(f"so one coordinator can feed {worker / coordinator:.0f} workers")


if __name__ == "__main__":
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("--seed", type=int, default=1)
    flags.add_argument("--batches", type=int, default=16)
    print_coordinator_cost(**vars(flags.parse_args()))
