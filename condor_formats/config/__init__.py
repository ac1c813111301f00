"""HTCondor's configuration language. Reading it never runs a command."""

from collections.abc import Sequence

from condor_formats.config.macros import SUBSYSTEMS, split_subsystem
from condor_formats.config.reader import Reader
from condor_formats.config.review import review, suggest_knob
from condor_formats.config.settings import Config
from condor_formats.source import Source

__all__ = ["SUBSYSTEMS", "Config", "read_config", "split_subsystem", "suggest_knob"]


def read_config(sources: Sequence[Source]) -> Config:
    """Read the sources in order and check every modelled knob that they set.

    Raises InputError, with file and line, for what would stop a daemon.
    """
    reader = Reader()
    reader.read_all(sources)
    config = Config(reader.macros, reader.templates, reader.notes)
    review(config)
    return config
