"""Run the probes, and keep their figures in the same results file as the timings."""

import pytest

from .probes import PROBES, QUICK


@pytest.mark.parametrize(
    "name", [pytest.param(n, marks=[pytest.mark.quick] if n in QUICK else []) for n in PROBES]
)
def test_probe(benchmark, draw, name):
    benchmark.group = name
    figures = benchmark.pedantic(lambda: list(PROBES[name](draw)))
    benchmark.extra_info["figures"] = [figure._asdict() for figure in figures]
