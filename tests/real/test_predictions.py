"""Workflows on real daemons, replayed and then predicted on more machines. It takes 15 minutes."""

from tests.real.predictions import backtested, is_close, predicted
from tests.real.recording import record_runs, workflows


def test_a_pool_predicts_its_own_workflows_and_those_of_a_larger_one(tmp_path):
    small = record_runs(tmp_path / "small", workflows, 3, [4, 4, 2], 3)
    large = record_runs(tmp_path / "large", workflows, 3, [8, 8, 4], 3)
    for key, real, shown, _ in [*backtested(small), *backtested(large)]:
        assert all(is_close(value, real) for value in shown), key
    for (name, figure), real, [value], _ in predicted(small[0], large):
        assert figure != "turnaround" or is_close(value, real), name
