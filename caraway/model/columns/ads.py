"""Many ads, with a column for each attribute and type of value. Nothing private gets in."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache
from itertools import chain, repeat
from types import NoneType
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from caraway.condor.ads.ad import Ad, Expression
from caraway.model.columns.columns import Columns, Rows, group_rows, join_columns, to_array
from caraway.model.jobs.privacy import is_private, safe_value, without_private
from caraway.model.representable import representable, to_msgpack
from caraway.model.usage.tally import Integers

# Any user can make up attributes. The rarest ones past this many share the column _REST.
MAX_ATTRIBUTE_COLUMNS = 600
# Before a name, it marks a value that stands in for the ad's own in an evaluation.
CORRECTED = "="

_REST = "rest"
# A column's name is one of these letters, a space and the attribute's name.
_TYPES: dict[type, tuple[str, pa.DataType]] = {
    int: ("i", pa.int64()),
    float: ("r", pa.float64()),
    bool: ("b", pa.bool_()),
    str: ("s", pa.string()),
    Expression: ("e", pa.string()),
    NoneType: ("u", pa.bool_()),
}
_AD = msgspec.msgpack.Decoder(Ad)


class AdColumns:
    """Names are asked for in lower case."""

    def __init__(self, columns: Columns) -> None:
        self.columns = columns
        self.size = columns.size

    @classmethod
    def of(cls, ads: Sequence[Ad]) -> "AdColumns":
        layouts = defaultdict(list)
        for row, ad in enumerate(ads):
            layouts[tuple(ad)].append(row)
        names = sorted(set().union(*layouts))
        rest: list[bytes | None] = [None] * len(ads)
        if len(names) > MAX_ATTRIBUTE_COLUMNS:
            counts = Counter(chain.from_iterable(ads))
            names.sort(key=lambda name: (not name.startswith(CORRECTED), -counts[name]))
            names, rare = names[:MAX_ATTRIBUTE_COLUMNS], set(names[MAX_ATTRIBUTE_COLUMNS:])
            others = (without_private({n: ad[n] for n in rare.intersection(ad)}) for ad in ads)
            rest = [to_msgpack(ad) if ad else None for ad in others]
        arrays = {_REST: pa.array(rest, pa.binary())}
        for name, values in zip(names, _transposed(ads, layouts, names), strict=False):
            arrays.update(_columns_of(name, values.tolist()))
        return cls(Columns(pa.table(arrays)))

    @classmethod
    def join(cls, parts: Sequence["AdColumns"]) -> "AdColumns":
        names = {name[2:] for part in parts for name in part.columns.names if name != _REST}
        if len(names) > MAX_ATTRIBUTE_COLUMNS:
            return cls.of([ad for part in parts for ad in part._dicts(part.columns.names, 0)])
        return cls(join_columns(part.columns for part in parts))

    def take(self, rows: Rows) -> "AdColumns":
        return AdColumns(self.columns.take(rows))

    def only(self, names: Collection[str]) -> "AdColumns":
        """Without other attributes, unless one of these is an expression, which may name any."""
        columns = self._named([*names, *(f"{name}_raw" for name in names)])
        if any(column[0] == "e" or column == _REST for column in columns):
            return self
        return AdColumns(self.columns.select([_REST, *columns]))

    def with_numbers(self, name: str, numbers: Sequence[int]) -> "AdColumns":
        column = f"i {CORRECTED}{name}", pa.array(numbers, pa.int64())
        return AdColumns(Columns(self.columns.table().append_column(*column)))

    def ads(self) -> list[Ad]:
        """As they were given, with no corrections."""
        return self._dicts([n for n in self.columns.names if not n.startswith(CORRECTED, 2)])

    def distinct(
        self, names: Collection[str] | None, also_by: Sequence[pa.Array] = ()
    ) -> tuple[Integers, Integers, list[Ad]]:
        """Groups the ads that agree on these attributes, or with None on all.

        Gives each ad's group, a row of each group, and those attributes of it, corrected.
        """
        columns = self.columns.names if names is None else self._named(names)
        groups, examples = group_rows([*self.columns.arrays(columns), *also_by], self.size)
        return groups, examples, self.take(examples)._dicts(columns)

    def expressions(self, name: str) -> set[str]:
        """The texts of the expressions that the attribute is, in any of the ads."""
        columns = [column for column in self._named([name]) if column[0] == "e" or column == _REST]
        if not columns:
            return set()
        _, examples = group_rows(self.columns.arrays(columns), self.size)
        return {
            value.text
            for ad in self.take(examples)._dicts(columns)
            for key, value in ad.items()
            if isinstance(value, Expression) and key.lower() == name
        }

    def has(self, name: str) -> bool:
        """Whether any of the ads has the attribute."""
        columns = self._named([name])
        if _REST in columns:
            return any(name in map(str.lower, ad) for ad in self.distinct([name])[2])
        return any(array.null_count < self.size for array in self.columns.arrays(columns))

    def numbers(self, name: str) -> tuple[NDArray[Any], bool] | None:
        """With NaN where an ad lacks it, and whether they are reals. None if they may be either."""
        columns = self._named([name])
        if len(columns) != 1 or columns[0][:2] not in ("i ", "r "):
            return None
        return self.columns.numpy(columns[0]), columns[0][0] == "r"

    def _named(self, names: Collection[str]) -> list[str]:
        by_name = _by_name(tuple(self.columns.names))
        columns = [column for name in names for column in by_name.get(name, ())]
        return columns if self.columns[_REST].null_count == self.size else [*columns, _REST]

    def _dicts(self, columns: Sequence[str], skip: int = len(CORRECTED)) -> list[Ad]:
        """`skip` characters go from the name of a correction, which so replaces the attribute."""
        ads: list[Ad] = [{} for _ in range(self.size)]
        columns = sorted(columns, key=lambda column: column.startswith(CORRECTED, 2))
        for column, array in zip(columns, self.columns.arrays(columns), strict=True):
            name = column[2 + skip * column.startswith(CORRECTED, 2) :]
            pairs: Any = zip(ads, array.to_pylist(), strict=True)
            if array.null_count:
                pairs = [pair for pair in pairs if pair[1] is not None]
            if column == _REST:
                for ad, data in pairs:
                    ad.update(_AD.decode(data))
            elif column[0] in "eu":
                for ad, text in pairs:
                    ad[name] = Expression(text) if column[0] == "e" else None
            else:
                for ad, value in pairs:
                    ad[name] = value
        return ads


def _transposed(
    ads: Sequence[Ad], layouts: dict[tuple[str, ...], list[int]], names: list[str]
) -> NDArray[np.object_]:
    """A row for each name, and a last one for any others. `layouts` has the ads by their names."""
    places = {name: place for place, name in enumerate(names)}
    cells = np.full((len(names) + 1, len(ads)), ..., object)
    for layout, rows in layouts.items():
        values = np.fromiter(chain.from_iterable(ads[row].values() for row in rows), object)
        own = np.fromiter(map(places.get, layout, repeat(-1)), np.intp)
        cells[own, np.array(rows)[:, None]] = values.reshape(len(rows), len(layout))
    return cells


def _columns_of(name: str, values: list[Any]) -> Iterator[tuple[str, pa.Array]]:
    """`values` has an ellipsis for each ad that lacks the attribute."""
    types = set(map(type, values))
    for kind in types & _TYPES.keys():
        if kind in (str, Expression) and is_private(name):
            continue
        letter, form = _TYPES[kind]
        own: list[Any] = values
        if kind is NoneType:
            own = [True if value is None else None for value in values]
        elif kind is Expression:
            own = [value.text if type(value) is kind else None for value in values]
        elif len(types) > 1:
            own = [value if type(value) is kind else None for value in values]
        array = to_array(own, form)
        if kind in (str, Expression):
            array = _without_private(name, kind, array)
        yield f"{letter} {representable(name)}", array


def _without_private(name: str, kind: type, texts: pa.Array) -> pa.Array:
    encoded = texts.dictionary_encode()
    distinct = encoded.dictionary.to_pylist()
    kept = [safe_value(name, kind(text)) for text in distinct]
    safe = [value.text if isinstance(value, Expression) else value for value in kept]
    return texts if safe == distinct else pc.take(pa.array(safe, pa.string()), encoded.indices)


@lru_cache(maxsize=64)
def _by_name(columns: tuple[str, ...]) -> dict[str, list[str]]:
    found = defaultdict(list)
    for column in columns:
        if column != _REST:
            found[column[2:].removeprefix(CORRECTED).lower()].append(column)
    return found
