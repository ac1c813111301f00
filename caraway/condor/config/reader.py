"""Carry out the statements of config files, in order."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from caraway.condor.config.conditionals import Conditionals
from caraway.condor.config.lines import statements
from caraway.condor.config.macros import NAME, Definition, Macros
from caraway.condor.config.references import substitute
from caraway.condor.config.templates import Use, parse_uses
from caraway.errors import InputError, located
from caraway.limits import (
    MAX_CONFIG_CHARACTERS,
    MAX_CONFIG_FILES,
    MAX_INCLUDE_DEPTH,
    MAX_STATEMENTS,
)
from caraway.text.source import Source, read_source

# Early releases wrote some settings with a colon, and HTCondor still takes that.
_ASSIGNMENT = re.compile(r"((?:[\w.]|\$\w*+\([^()=]*+\))++)\s*+[=:](.*)", re.DOTALL | re.ASCII)
_CONDITIONAL = re.compile(r"(if|elif|else|endif)(?:\s+(.*))?", re.IGNORECASE)
_DIRECTIVE = re.compile(r"@?(include|use|warning|error)(\s[^:=]*|):(.*)", re.IGNORECASE)
_HEADING = re.compile(r"\[[^=]*")
# Editors' and packagers' files, which HTCondor leaves out of LOCAL_CONFIG_DIR by default.
_LEFTOVER = re.compile(r"[.#].*|.*(~|\.rpm(save|new)|\.dpkg-(old|dist)|\.cfsaved)")
_NO_COMMANDS = "Caraway never runs a command; save its output in a file and give that instead"


class ConfigReader:
    """Only a source with a path may read other files or the environment."""

    def __init__(self) -> None:
        self.macros = Macros()
        self.templates: list[Use] = []
        self.notes: list[str] = []
        self._paths: list[Path] = []
        self._characters = self._statements = 0

    def read_all(self, sources: Sequence[Source]) -> None:
        self._paths = [source.path.resolve() for source in sources if source.path]
        for source in sources:
            self._read(source, depth=0)
            self._read_local_files(source)

    def _read(self, source: Source, depth: int) -> None:
        self._characters += len(source.text)
        if self._characters > MAX_CONFIG_CHARACTERS:
            limit = f"the limit of {MAX_CONFIG_CHARACTERS:,} characters"
            raise InputError(f"{source.name}: the config is over {limit}")
        conditionals = Conditionals(self.macros)
        for where, text in statements(source):
            with located(where):
                included = self._carry_out(where, text, source, conditionals)
                if included and depth == MAX_INCLUDE_DEPTH:
                    raise InputError(f"include is nested deeper than the limit of {depth}")
            if included:
                self._read(included, depth + 1)
        conditionals.finish()

    def _carry_out(
        self, where: str, text: str, source: Source, conditionals: Conditionals
    ) -> Source | None:
        """Returns the file that the statement includes, if any."""
        self._statements += 1
        if self._statements > MAX_STATEMENTS:
            raise InputError(f"the config is over the limit of {MAX_STATEMENTS:,} statements")
        if found := _CONDITIONAL.fullmatch(text):
            test = self._with_environment(found[2] or "", where, source)
            keyword = found[1].lower()
            if keyword == "else" and test.lower().startswith("if"):
                self.notes.append(f"{where}: HTCondor reads else if as a plain else; write elif")
            conditionals.step(keyword, test, where)
            return None
        if not conditionals.active or _HEADING.fullmatch(text):
            return None
        text = self._with_environment(text, where, source)
        if found := _DIRECTIVE.fullmatch(text):
            keyword, options, argument = (part.strip() for part in found.groups())
            return self._direct(keyword.lower(), options, argument, where, source)
        if found := _ASSIGNMENT.fullmatch(text):
            self._assign(found[1], found[2], where)
            return None
        raise InputError(f"{text[:60]!r} is not NAME = value; start a comment with #")

    def _assign(self, written: str, text: str, where: str) -> None:
        name = self.macros.expand(written) if "$" in written else written
        if not NAME.fullmatch(name):
            raise InputError(f"{name[:60]!r} is not a name; use letters, digits, _ and .")
        self.macros.assign(Definition(name, text, where))

    def _direct(
        self, keyword: str, options: str, argument: str, where: str, source: Source
    ) -> Source | None:
        argument = self.macros.expand(argument).strip()
        if keyword == "include":
            return self._include(options.lower().split(), argument, where, source)
        if keyword == "error":
            raise InputError(f"the file stops with an error: {argument[:200]!r}")
        if keyword == "warning":
            self.notes.append(f"{where}: warning: {argument[:200]}")
            return None
        for use in parse_uses(options, argument):
            self.templates.append(use)
            for name, text in use.settings().items():
                self.macros.assign(Definition(name, text, where, by_template=True))
        return None

    def _include(self, options: list[str], name: str, where: str, source: Source) -> Source | None:
        if "command" in options or name.endswith("|"):
            raise InputError(f"include would run {name[:60]!r}. {_NO_COMMANDS}")
        if options not in ([], ["ifexist"]):
            raise InputError(f"include takes only ifexist, not {' '.join(options)[:60]!r}")
        if source.path is None:
            problem = f"{name[:200]!r} is not read, since pasted text may include no file"
            if not options:
                raise InputError(f"{problem}; paste its lines in place of the include")
            self.notes.append(f"{where}: {problem}")
            return None
        path = source.path.parent / name
        if os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises on an overlong name)
            return self._open(path)
        if not options:
            raise InputError(f"{path} is not a file; write include ifexist if it may be absent")
        return None

    def _open(self, path: Path) -> Source:
        self._paths.append(path.resolve())
        if len(self._paths) > MAX_CONFIG_FILES:
            raise InputError(f"the config is over the limit of {MAX_CONFIG_FILES} files")
        return read_source(path)

    def _read_local_files(self, source: Source) -> None:
        """Follow a main file to the local ones that it names, as a daemon would."""
        for knob in ("LOCAL_CONFIG_DIR", "LOCAL_CONFIG_FILE"):
            definition = self.macros.find(knob)
            if not definition or definition.where.rpartition(":")[0] != source.name:
                continue
            with located(definition.where):
                names = (self.macros.value(knob) or "").replace(",", " ").strip()
            if source.path and not names.endswith("|"):
                for name in names.split():
                    self._read_local(source.path.parent / name, definition.where)
            elif names:
                self.notes.append(f"{definition.where}: {knob} is not followed; add its lines")

    def _read_local(self, path: Path, where: str) -> None:
        try:
            files = sorted(path.iterdir()) if path.is_dir() else [path.resolve(strict=True)]
        except (OSError, ValueError):
            self.notes.append(f"{where}: {path} cannot be read here, so it was left out")
            return
        for file in files:
            unread = file.resolve() not in self._paths
            if unread and file.is_file() and not _LEFTOVER.fullmatch(file.name):
                self.notes.append(f"{where}: also read {file}")
                self._read(self._open(file), depth=1)

    def _with_environment(self, text: str, where: str, source: Source) -> str:
        """$ENV() is settled here, where it is known whose text asks for it."""

        def resolve(function: str, body: str) -> str | None:
            if function != "ENV":
                return None
            name, has_fallback, fallback = self.macros.expand(body).partition(":")
            unset = fallback if has_fallback else "UNDEFINED"
            if source.path:
                return os.environ.get(name, unset)
            self.notes.append(f"{where}: $ENV({name[:60]}) counts as unset in pasted text")
            return unset

        return substitute(text, resolve) if "$ENV(" in text else text
