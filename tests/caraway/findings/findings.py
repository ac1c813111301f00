"""Findings of a history or of a config's text, for tests."""

from caraway.condor.config import read_config
from caraway.findings import check_config, check_pool
from caraway.findings.thresholds_file import DEFAULT_THRESHOLDS
from caraway.text.source import Source
from tests.caraway.histories import T0


def found(history, only=None, pool="p", now=None, thresholds=DEFAULT_THRESHOLDS):
    """`now` is in seconds after T0, and by default the time of the last sample."""
    now = history.span(pool)[1] if now is None else T0 + now
    return [f for f in check_pool(history, pool, thresholds, now) if only in (None, f.id)]


def ids(history, **options):
    return [finding.id for finding in found(history, **options)]


def configured(text, only=None):
    config = read_config([Source("site.conf", text)])
    return [f for f in check_config(config, DEFAULT_THRESHOLDS) if only in (None, f.id)]
