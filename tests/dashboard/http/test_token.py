import socket

import pytest

from caraway.errors import InputError
from caraway.experiments.request.options import PoolOptions
from caraway.text.source import Source
from collectors.sampler.sampled_pools import replays_real_jobs
from dashboard.http.token import load_token, make_log_private


def test_the_token_is_made_once_and_is_private(tmp_path):
    token = load_token(tmp_path / "new")
    assert load_token(tmp_path / "new") == token != load_token(tmp_path / "other")
    assert [(p.name, p.stat().st_mode & 0o777) for p in (tmp_path / "new").iterdir()] == [
        ("token", 0o600)
    ]


@pytest.mark.parametrize(
    ("text", "mode", "cause"),
    [("t" * 48, 0o644, "open to another"), ("", 0o600, "not a token"), ("1234", 0o600, "not a")],
)
def test_a_token_that_others_could_know_is_not_used(tmp_path, text, mode, cause):
    (tmp_path / "token").write_text(text)
    (tmp_path / "token").chmod(mode)
    with pytest.raises(InputError, match=cause):
        load_token(tmp_path)


@pytest.mark.parametrize(
    ("text", "is_real"),
    [('Owner = "alice"\nClusterId = 1\n', True), ("steady rate=1 runtime=30s", False)],
)
def test_a_replay_of_a_history_counts_as_real(text, is_real):
    assert replays_real_jobs(PoolOptions(workloads=(Source("jobs", text),))) == is_real
    assert not replays_real_jobs(PoolOptions())


def test_a_log_that_will_hold_the_token_is_made_private(tmp_path):
    with (tmp_path / "log").open("w") as log:
        (tmp_path / "log").chmod(0o664)
        assert make_log_private(log.fileno())
    assert (tmp_path / "log").stat().st_mode & 0o777 == 0o600


def test_a_journal_cannot_be_made_private():
    ours, journal = socket.socketpair()
    with ours, journal:
        assert not make_log_private(ours.fileno())
