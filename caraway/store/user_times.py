"""Writing and reading the time that schedds spent on each user."""

import json
from collections.abc import Iterable

from sqlalchemy import Connection, bindparam, select

from caraway.model.records import UserTimes
from caraway.store.backends.database import Database, upsert
from caraway.store.damage import DamageLog
from caraway.store.packing import DamageError, pack, unpack
from caraway.store.schema import pools, user_times

_NEWEST = (
    select(*user_times.c["time", "base", "data"])
    .join(pools, pools.c.id == user_times.c.pool_id)
    .where(pools.c.name == bindparam("pool"), user_times.c.name == bindparam("name"))
    .where(user_times.c.time <= bindparam("at"))
    .order_by(user_times.c.time.desc())
    .limit(1)
)


def write_user_times(connection: Connection, pool_id: int, new: Iterable[UserTimes]) -> None:
    rows = {
        (name, time): {"pool_id": pool_id, "name": name, "time": time, "base": base}
        | {"data": pack(json.dumps([[*key, each] for key, each in seconds.items()]).encode())}
        for name, time, seconds, base in new
    }
    upsert(connection, user_times, list(rows.values()))


def read_user_times(
    database: Database, pool: str, name: str, at: int, damage: DamageLog
) -> UserTimes | None:
    for time, base, data in database.rows(_NEWEST, pool=pool, name=name, at=at):
        try:
            seconds = {(activity, user): each for activity, user, each in json.loads(unpack(data))}
        except DamageError:
            damage.note(f"the times by user of schedd {name} in pool {pool}", time, time)
            return None
        return UserTimes(name, time, seconds, base)
    return None
