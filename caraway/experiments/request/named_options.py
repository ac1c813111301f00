"""Options to choose between. Each has a name, its own changes to the pool, and perhaps a price."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from caraway.errors import InputError, about_option
from caraway.experiments.inputs.changes import PoolChanges, read_changes
from caraway.experiments.inputs.machines import MachineCount
from caraway.experiments.request.grid import modelled_knob

_WORDS = (
    "add-machines",
    "remove-machines",
    "scale-load",
    "right-size",
    "setfactor",
    "set",
    "price",
)
_WORD = "(?:--)?(" + "|".join(word.replace("-", "[-_]") for word in _WORDS) + r")(?![\w.-])"
_CHANGE = re.compile(rf"{_WORD}\s*[=:]?\s*(.*)", re.IGNORECASE)
# A knob's value may hold commas and spaces, so those separate only in front of a known word.
_SEPARATOR = re.compile(rf";|[,\s](?={_WORD.replace('?(', '?(?:')})", re.IGNORECASE)
_NAME = re.compile(r"\w[\w .+-]{0,59}")
_PRICE = re.compile(
    r"[$€£]?\s*((?:[0-9]{1,3}(?:,[0-9]{3}){1,4}|[0-9]{1,15})(?:\.[0-9]{1,2})?)\s*(k?)\s*(each)?"
)
_FORM = "NAME=CHANGE, as in gpu=add-machines 10x32x256Gx4; price 240000"


@dataclass(frozen=True)
class NamedOption:
    name: str
    changes: PoolChanges = field(default_factory=PoolChanges)
    sets: tuple[str, ...] = ()
    setfactors: tuple[str, ...] = ()
    price: float | None = None

    def with_machines(self, count: int) -> "NamedOption":
        """So many in place of those that it adds, at the same price each. Below 0, some go."""
        [given] = self.changes.added
        wanted = (MachineCount(abs(count), given.size),)
        changes = replace(
            self.changes,
            added=wanted if count > 0 else (),
            removed=self.changes.removed + (wanted if count < 0 else ()),
        )
        price = None if self.price is None or count < 0 else self.price * count / given.number
        return replace(self, changes=changes, price=price)


def read_named_options(texts: Sequence[str]) -> tuple[NamedOption, ...]:
    """A name that is repeated gains the further changes."""
    pieces: defaultdict[str, list[str]] = defaultdict(list)
    for text in texts:
        name, _, changes = (part.strip() for part in text.partition("="))
        if not (_NAME.fullmatch(name) and changes):
            raise InputError(f"{text[:80]!r}: give {_FORM}", option="option")
        pieces[name] += filter(None, (each.strip(" ,") for each in _SEPARATOR.split(changes)))
    with about_option("option"):
        return tuple(_option(name, own) for name, own in pieces.items())


def _option(name: str, pieces: Sequence[str]) -> NamedOption:
    given: defaultdict[str, list[str]] = defaultdict(list)
    for word, value in map(_change, pieces):
        given[word].append(value)
    for word in ("price", "scale-load"):
        if given[word][1:]:
            raise InputError(f"{name} is given a {word} twice; give one")
    machines, scale = (given["add-machines"], given["remove-machines"]), given["scale-load"]
    changes = read_changes(*machines, scale[0] if scale else None, bool(given["right-size"]))
    if not (changes or given["set"] or given["setfactor"]):
        raise InputError(f"{name} changes nothing; give {_FORM}")
    price = _price(given["price"][0], changes) if given["price"] else None
    return NamedOption(name, changes, tuple(given["set"]), tuple(given["setfactor"]), price)


def _change(piece: str) -> tuple[str, str]:
    if found := _CHANGE.fullmatch(piece):
        word = found[1].lower().replace("_", "-")
        if bool(found[2]) != (word == "right-size") or found[2].lower() in ("1", "true"):
            return word, found[2]
    elif found := re.fullmatch(r"([+-]?)([0-9].*)", piece):
        return "remove-machines" if found[1] == "-" else "add-machines", found[2]
    elif "=" in piece:
        # A slip in one of the words above must not pass for a macro.
        modelled_knob(piece.partition("=")[0].strip())
        return "set", piece
    raise InputError(
        f"{piece[:80]!r} is no change; give machines to add, KNOB=VALUE, right-size, or a value"
        " after add-machines, remove-machines, scale-load, set, setfactor or price"
    )


def _price(text: str, changes: PoolChanges) -> float:
    found = _PRICE.fullmatch(text.lower())
    if not found:
        raise InputError(f"{text[:80]!r} is no price; give one such as 240000, or 24000 each")
    if found[3] and not changes.added:
        raise InputError("a price for each machine is given, but no machine is added")
    count = sum(added.number for added in changes.added) if found[3] else 1
    return float(found[1].replace(",", "")) * (1000 if found[2] else 1) * count
