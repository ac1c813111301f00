"""The pool's machines, built from their shapes, and the profiles that their slots share."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from caraway.condor.ads.ad import Ad
from caraway.condor.config import Config
from caraway.twin.expressions import definitions_in
from caraway.twin.notes import Notes
from caraway.twin.startd.machine_shapes import MachineShape
from caraway.twin.startd.policy import StartdPolicy
from caraway.twin.startd.slot import Machine, Slot, SlotClass, SlotProfile
from caraway.twin.startd.slot_ads import (
    CLOCK,
    DOMAIN,
    IDENTITY,
    amount_of,
    carved_names,
    constant_attributes,
)


class Fleet:
    """Every machine that is ever in the pool."""

    def __init__(self, shapes: Sequence[MachineShape], config: Config, notes: Notes) -> None:
        spellings = {name.lower(): name for shape in shapes for name in shape.assets}
        self.asset_names = tuple((spellings | {"gpus": "GPUs"}).values())
        self.carved_names = carved_names(self.asset_names)
        self._policy = StartdPolicy(config, notes)
        self._profiles: dict[str, SlotProfile] = {}
        self.told_apart_by: frozenset[str] = frozenset()
        self.machines: dict[Machine, MachineShape] = {}
        for shape in shapes:
            self._add_machines(shape)
        self.profiles = tuple(self._profiles.values())
        self.definitions = definitions_in(CLOCK, *(profile.ad for profile in self.profiles))
        self.empty_classes = self._list_classes()

    def slots(self) -> Iterator[Slot]:
        return (slot for machine in self.machines for slot in machine.all_slots())

    def values_of(self, attribute: str) -> set[object]:
        return {profile.ad.get(attribute) for profile in self.profiles}

    def tell_apart(self, names: frozenset[str]) -> bool:
        """Split the classes by those of these attributes that identify a slot, if any is new."""
        new = names & IDENTITY - self.told_apart_by
        if not new:
            return False
        self.told_apart_by |= new
        profiles: dict[object, SlotProfile] = {}
        for whole in (slot for machine in self.machines for slot in machine.slots):
            identity: Ad = {"SlotID": whole.number, "Machine": whole.machine.name}
            identity["Name"] = whole.name
            own = {name: value for name, value in identity.items() if name.lower() in new}
            key = whole.kind.profile, *own.values()
            if key not in profiles:
                profiles[key] = replace(whole.kind.profile, ad=whole.kind.profile.ad | own)
            for slot in (whole, *whole.children):
                slot.kind = slot.kind._replace(profile=profiles[key])
                slot.whole = slot.whole._replace(profile=profiles[key])
        self.empty_classes = self._list_classes()
        return True

    def hide(self, kinds: set[SlotClass]) -> None:
        for slot in self.slots():
            slot.hidden = slot.whole in kinds
        self.empty_classes = self._list_classes()

    def _list_classes(self) -> tuple[SlotClass, ...]:
        slots = (slot for machine in self.machines for slot in machine.slots)
        return tuple(dict.fromkeys(slot.whole for slot in slots if not slot.hidden))

    def _add_machines(self, shape: MachineShape) -> None:
        kinds = list(self._classes_of(shape))
        for place in range(shape.machines):
            name = shape.names[place] if shape.names else f"node{len(self.machines) + 1}.{DOMAIN}"
            machine = Machine(name, len(self.machines))
            machine.slots = [Slot(machine, number, kind) for number, kind in enumerate(kinds, 1)]
            self.machines[machine] = shape

    def _classes_of(self, shape: MachineShape) -> Iterator[SlotClass]:
        """One for each slot of a machine."""
        slot_id, total_slots = 1, sum(each.per_machine for each in shape.slot_types)
        for each in shape.slot_types:
            constant = constant_attributes(shape, each, self.asset_names)
            assets = tuple(amount_of(name, each.assets) for name in self.asset_names)
            alike = 1 if self._policy.varies_by_slot else each.per_machine
            for _ in range(each.per_machine // alike):
                ad = _overlay(constant, dict(each.attributes))
                configured = self._policy.attributes(each.number, slot_id)
                has_rank = "Rank" in configured or ad["Rank"] != 0
                ad = _overlay(ad, configured)
                # The first slot's id stands for them all, until an expression asks for it.
                ad |= {"SlotID": slot_id, "TotalSlots": total_slots}
                ad["PartitionableSlot"] = each.partitionable
                profile = self._profiles.setdefault(
                    repr(ad), SlotProfile(ad, self.asset_names, has_rank)
                )
                kind = SlotClass(
                    each.cpus,
                    each.memory,
                    assets if any(assets) else (),
                    each.partitionable,
                    profile,
                )
                yield from [kind] * alike
                slot_id += alike


def _overlay(ad: Ad, more: Ad) -> Ad:
    """Attribute names ignore case, so the first spelling is kept."""
    spellings = {name.lower(): name for name in ad}
    return ad | {spellings.get(name.lower(), name): value for name, value in more.items()}
