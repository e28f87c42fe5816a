import dask
import pytest

from tests.dask.support import two_workers


@pytest.fixture(scope="package")
def workers():
    with two_workers() as client:
        yield client


@pytest.fixture
def client(workers):
    with workers.as_current(), dask.config.set(scheduler=workers):
        yield workers
