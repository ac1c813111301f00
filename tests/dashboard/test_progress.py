from caraway.experiments.workers.run_queue import RunStatus, _Task
from caraway.experiments.workers.work import WhatIf
from dashboard.shell.screen import PROGRESS_MS, SHORTEST_PAUSE_MS, progress_pause
from tests.caraway.experiments.test_answers import QUOTAS


def test_a_page_asks_again_when_its_run_is_due_to_end():
    now = 100.0
    task = _Task(WhatIf(QUOTAS), None, lambda: now)
    task._status = RunStatus("running")
    now += 0.3
    pauses = []
    for done in 0, 0.1, 0.75, 1:
        task.fractions = [done] * len(task.fractions)
        pauses.append(progress_pause(task.status().seconds_left))
    assert pauses == [PROGRESS_MS, PROGRESS_MS, 100, SHORTEST_PAUSE_MS]
