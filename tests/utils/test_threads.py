import _thread
import time

import pytest

from dtree_fast._utils.progress import Progress
from dtree_fast._utils.threads import ThreadPool


def test_ctrl_c_that_another_thread_receives_stops_the_tasks():
    progress, finished = Progress(), []

    def work(_):
        time.sleep(0.2)  # The main thread is waiting by now.
        _thread.interrupt_main()
        for _ in range(1000):
            time.sleep(0.01)
            progress.advance(0.0)
        finished.append(True)

    with pytest.raises(KeyboardInterrupt), ThreadPool(2, progress) as pool:
        pool.map(work, [0])
    assert not finished
