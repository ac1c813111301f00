"""What a run has to tell its user: settings that misbehave, and jobs that cannot run."""

from collections.abc import Hashable

from caraway.condor.config import Config

MAX_NOTES = 50


class Notes:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._subjects: set[Hashable] = set()
        self.lines: list[str] = []

    def add(self, where: str, text: str) -> None:
        line = f"{where}: {text}" if where else text
        if len(self.lines) > MAX_NOTES or line in self.lines:
            return
        if len(self.lines) == MAX_NOTES:
            line = f"only the first {MAX_NOTES} notes are shown"
        self.lines.append(line)

    def add_once(self, subject: Hashable, where: str, text: str) -> None:
        """Note only the first place where `subject` comes up."""
        if subject not in self._subjects and len(self.lines) <= MAX_NOTES:
            self._subjects.add(subject)
            self.add(where, text)

    def about_knob(self, name: str, subsystem: str, text: str) -> None:
        self.add(self._config.where(name, subsystem), text)
