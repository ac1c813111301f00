"""The attributes that condor_submit would give a job, as far as they decide where it runs."""

import re
from collections.abc import Iterator, Mapping
from math import ceil

from caraway.condor.ads.ad import Ad, Expression, Value
from caraway.condor.ads.values import parse_value
from caraway.condor.classad import parse, references
from caraway.errors import InputError, located

_UNIVERSES = {"scheduler": 7, "grid": 9, "java": 10, "parallel": 11, "local": 12, "vm": 13}
_UNIVERSES |= dict.fromkeys(("vanilla", "docker", "container"), 5)
_AS_WRITTEN = {"rank": "Rank", "priority": "JobPrio", "machine_count": "MinHosts"}
_AS_WRITTEN |= {"concurrency_limits_expr": "ConcurrencyLimits"}
_AS_TEXT = {"concurrency_limits": "ConcurrencyLimits", "accounting_group": "AcctGroup"}
_OF_GPUS = {
    "gpus_minimum_capability": "Capability >= {}",
    "gpus_maximum_capability": "Capability <= {}",
    "gpus_minimum_memory": "GlobalMemoryMb >= {}",
    "require_gpus": "({})",
}
_OTHERS = ("universe", "requirements", "accounting_group_user", "should_transfer_files", "hold")
_IMAGES = {"docker_image": "TARGET.HasDocker", "container_image": "TARGET.HasContainer"}
_KNOWN = {*_AS_WRITTEN, *_AS_TEXT, *_OF_GPUS, *_OTHERS, *_IMAGES}
# The KiB in a size that has no unit.
_KIB = {"request_memory": 1024, "request_disk": 1, "gpus_minimum_memory": 1024}
_SIZE = re.compile(r"([0-9]+\.?[0-9]*|\.[0-9]+)\s*(?:([KMGT])i?B?)?", re.IGNORECASE)
_RESOURCES = {"cpus": "Cpus", "memory": "Memory", "disk": "Disk", "gpus": "GPUs"}


def is_for_matching(command: str) -> bool:
    return command.lower() in _KNOWN or command.lower().startswith(("my.", "request_"))


def job_ad(commands: Mapping[str, str], user: str, knobs: Mapping[str, object]) -> Ad:
    """`commands` are expanded, and `knobs` are those of the machine that would submit."""
    given = {name.lower(): _in_units(name.lower(), text) for name, text in commands.items() if text}
    universe = given.get("universe", "vanilla").lower()
    if universe not in _UNIVERSES:
        raise InputError(f"unknown universe {universe[:40]!r}")
    ad: Ad = {"JobUniverse": _UNIVERSES[universe], "JobStatus": 1}
    ad |= {"RequestCpus": 1, "RequestMemory": 128, "RequestDisk": 1024}
    ad["FileSystemDomain"] = str(knobs.get("FILESYSTEM_DOMAIN", ""))
    for name, text in given.items():
        if name.startswith("request_"):
            resource = name.removeprefix("request_")
            ad[f"Request{_RESOURCES.get(resource, resource)}"] = _value(name, text)
    ad |= {to: _value(name, given[name]) for name, to in _AS_WRITTEN.items() if name in given}
    ad |= {to: given[name] for name, to in _AS_TEXT.items() if name in given}
    if "accounting_group" in given or "accounting_group_user" in given:
        member = ad["AcctGroupUser"] = given.get("accounting_group_user", user.partition("@")[0])
        ad["AccountingGroup"] = ".".join(filter(None, (given.get("accounting_group"), member)))
    if of_gpus := [form.format(given[name]) for name, form in _OF_GPUS.items() if name in given]:
        ad["RequireGPUs"] = _value("require_gpus", " && ".join(of_gpus))
    if given.get("hold", "").lower() == "true":
        ad |= {"JobStatus": 5, "HoldReasonCode": 15}
    clauses = " && ".join(f"({clause})" for clause in _clauses(given, ad, knobs))
    ad["Requirements"] = Expression(clauses)
    own = {name: text for name, text in commands.items() if name.lower().startswith("my.") and text}
    return ad | {name[3:]: _value(name, text) for name, text in own.items()}


def _clauses(given: dict[str, str], ad: Ad, knobs: Mapping[str, object]) -> Iterator[str]:
    """The job's own, and those that are added unless it names their attributes."""
    own = given.get("requirements", "true")
    _value("requirements", own)
    named = {name.lower() for name in references(own)}
    images = [clause for name, clause in _IMAGES.items() if name in given]
    yield from [own] if "requirements" in given else ()
    yield from images
    if "arch" not in named:
        yield f'TARGET.Arch == "{knobs.get("ARCH")}"'
    if not images and not any(name.startswith("opsys") for name in named):
        yield f'TARGET.OpSys == "{knobs.get("OPSYS")}"'
    for name in ad:
        if name == "RequestGPUs" and "RequireGPUs" in ad:
            yield "countMatches(MY.RequireGPUs, TARGET.AvailableGPUs) >= RequestGPUs"
        elif name.startswith("Request") and ad[name]:
            yield f"TARGET.{name.removeprefix('Request')} >= {name}"
    shared, transfers = "TARGET.FileSystemDomain == MY.FileSystemDomain", "TARGET.HasFileTransfer"
    mode = given.get("should_transfer_files", "").lower()
    if mode != "no" or "filesystemdomain" not in named:
        yield {"no": shared, "yes": transfers}.get(mode, f"{shared} || {transfers}")


def _in_units(command: str, text: str) -> str:
    size = _SIZE.fullmatch(text) if command in _KIB else None
    if size is None:
        return text
    kib = 1024 ** "KMGT".index(size[2].upper()) if size[2] else _KIB[command]
    return str(ceil(float(size[1]) * kib / _KIB[command]))


def _value(command: str, text: str) -> Value:
    with located(command):
        parse(text)
    return parse_value(text)
