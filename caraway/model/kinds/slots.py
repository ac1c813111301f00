"""A pool's slots, added up by state."""

from caraway.model.kinds.kind import Kind

# No query is declared: slot ads are so many that a live pool is asked for them apart.
SLOTS = Kind(
    "slots",
    my_types=("Machine", "Slot"),
    telltales=("State", "SlotType", "Cpus"),
    computed=True,
    additive=True,
    page="slots",
)
