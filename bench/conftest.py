"""Options of a run, and one thread for everyone."""

import os

import pytest

# These are read when a library loads, here or in a child process.
for name in ("POLARS_MAX_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
    os.environ[name] = "1"


def pytest_addoption(parser):
    parser.addoption("--seed", type=int, default=0, help="fresh tables, up to 5%% off their size")
    parser.addoption("--scale", type=float, default=1.0, help="shrink tables, for a smoke test")


@pytest.fixture(scope="session")
def draw(request):
    from .tables import Draw

    return Draw(request.config.getoption("seed"), request.config.getoption("scale"))


@pytest.fixture(scope="session", autouse=True)
def one_thread():
    import pyarrow
    from threadpoolctl import threadpool_limits

    pyarrow.set_cpu_count(1)
    with threadpool_limits(1):
        yield


def pytest_benchmark_update_machine_info(config, machine_info):
    from .contenders import installed_versions

    machine_info["versions"] = installed_versions()
    machine_info["draw"] = {name: config.getoption(name) for name in ("seed", "scale")}
