"""HTCondor's configuration language. Reading it never runs a command."""

from collections.abc import Sequence

from caraway.condor.config.macros import SUBSYSTEMS, split_subsystem
from caraway.condor.config.reader import ConfigReader
from caraway.condor.config.review import review, suggest_knob
from caraway.condor.config.settings import Config
from caraway.text.source import Source

__all__ = ["SUBSYSTEMS", "Config", "read_config", "split_subsystem", "suggest_knob"]


def read_config(sources: Sequence[Source]) -> Config:
    """Read the sources in order and check every modelled knob that they set.

    Raises InputError, with file and line, for what would stop a daemon.
    """
    reader = ConfigReader()
    reader.read_all(sources)
    config = Config(reader.macros, reader.templates, reader.notes)
    review(config)
    return config
