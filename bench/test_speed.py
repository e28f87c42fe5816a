"""Time every contender of every case, one after the other."""

import gc
from time import perf_counter

import pytest

from . import programs
from .cases import CASES
from .contenders import prepare
from .tables import describe, load

# A call is repeated for FILL seconds, and to MIN_ROUNDS if that takes less than LIMIT.
FILL, LIMIT, MIN_ROUNDS = 0.2, 1.5, 5


def _contenders():
    for case in CASES:
        for name, (library, task) in case.contenders().items():
            timer = programs.reported_seconds if library in programs.FITTERS else perf_counter
            marks = [pytest.mark.benchmark(group=case.name, timer=timer)]
            if case.quick:
                marks.append(pytest.mark.quick)
            yield pytest.param(name, library, task, timer, id=f"{case.name}-{name}", marks=marks)


@pytest.mark.parametrize(("name", "library", "task", "timer"), list(_contenders()))
def test_speed(benchmark, draw, tmp_path, name, library, task, timer):
    work = prepare(library, task, draw, tmp_path)
    benchmark.extra_info.update(contender=name, shape=describe(load(task.data, draw).X))
    gc.collect()

    # The plugin's own calibration would run a slow peer three times to time it once.
    began = perf_counter()
    benchmark.pedantic(work.run, work.arguments())
    first = perf_counter() - began
    rounds, share = 1, min(draw.scale, 1)
    while (spent := perf_counter() - began) < FILL * share or (
        rounds < MIN_ROUNDS and spent + first < LIMIT * share
    ):
        arguments = work.arguments()
        start = timer()
        result = work.run(*arguments)
        benchmark.stats.update(timer() - start)
        del result  # Freeing it is not part of the call.
        rounds += 1
