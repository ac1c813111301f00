"""Stand-ins for the names in a clone: of people, groups, machines and a site's own attributes."""

import re
from collections import Counter
from collections.abc import Iterable

from caraway.condor.classad import evaluate

_WORD = re.compile(r"[^\W_][\w-]*")
_STRING = r'"(?:\\.|[^"\\])*"'
# A pattern with its subject and options, a string, a function's name, or an attribute's.
_TOKEN = re.compile(
    rf"(?i:\bregexp)\(\s*(?P<pattern>{_STRING})\s*,(?P<subject>[\w.\s]+)"
    rf"(?:,\s*(?P<options>{_STRING})\s*)?\)"
    rf"|(?P<string>{_STRING})|\b\w+\s*\(|(?<!\d\.)\b(?P<attribute>[A-Za-z_]\w*)"
)
# HTCondor's own values, which the twin or any pool may compare with.
_KEPT = frozenset(
    """x86_64 aarch64 ppc64le intel linux windows osx macos nice-user none static partitionable
    dynamic owner unclaimed claimed matched preempting drained idle busy retiring vacating
    suspended i""".split()  # noqa: SIM905
)
# The words of which HTCondor's keywords, and the attributes that the twin knows, are made.
_VOCABULARY = """true false undefined error isnt is my target parent request total slot cpus memory
    disk gpus suitable job start rank requirements weight max min retirement time machine vacate
    preempt want suspend hold reason sub code name id type state activity arch opsys ver and has
    file transfer system domain condor version keyboard console idle load avg partitionable dynamic
    num resources within resource limits concurrency clock day current last heard from entered
    status user accounting acct group owner nice prio submitter remote quota in use autoregroup
    negotiating negotiator universe hosts host image size executable resident set usage cluster
    proc global qdate date run count shadow completions committed wall attr periodic release remove
    on exit by signal keep claim deferral prep schedd sim ramp average kflops offline draining
    remaining ckpts cumulative provisioned executing completion cpu sys raw expected graceful quick
    badput allocated sort key preemption mips dag man node materialize submit procs s
    auto server null submittor"""
_OF_HTCONDOR = re.compile(
    rf"(?>{'|'.join(sorted(_VOCABULARY.split(), key=len, reverse=True))}|_)+\d?\d?", re.IGNORECASE
)
_OF_A_RESOURCE = re.compile(r"(?:request|totalslot|total)?(?=.)", re.IGNORECASE)


def is_htcondors(attribute: str) -> bool:
    return _OF_HTCONDOR.fullmatch(attribute) is not None


class Pseudonyms:
    """Replaces word by word, so that a user keeps their group and a host its domain."""

    def __init__(self, groups: Iterable[str]) -> None:
        self._attributes: dict[str, str] = {}
        self._counts: Counter[str] = Counter()
        # What a pattern may be tried on.
        self._texts: dict[str, None] = {}
        # Equal groups are served in the order of their names.
        words = sorted({word for name in groups for word in _WORD.findall(name.lower())})
        self._words = {w: f"group{n:0{len(str(len(words)))}}" for n, w in enumerate(words, 1)}
        self._counts["group"] = len(words)

    def text(self, text: str, kind: str = "name") -> str:
        """A number is replaced only where it is somebody's name, and no weight of a limit."""

        def replaced(found: re.Match[str]) -> str:
            key = found[0].lower()
            if key.isdecimal() and text[: found.start()].endswith(":"):
                return found[0]
            is_name = key not in _KEPT and (kind != "name" or not key.isdecimal())
            if is_name and key not in self._words:
                self._counts[kind] += 1
                self._words[key] = f"{kind}{self._counts[kind]}"
            return self._words.get(key, found[0])

        return _WORD.sub(replaced, text)

    def value(self, text: str) -> str:
        self._texts[text] = None
        return self.text(text)

    def submitter(self, name: str) -> str:
        account, at, domain = name.partition("@")
        group, dot, user = account.rpartition(".")
        self._texts |= dict.fromkeys((name, account, group, user, f"{user}@{domain}"))
        parts = self.text(group, "group"), dot, self.text(user, "user"), at
        return "".join(parts) + self.text(domain, "domain")

    def machine(self, name: str) -> str:
        self._texts[name] = None
        host, dot, domain = name.partition(".")
        return self.text(host, "node") + dot + self.text(domain, "domain")

    def attribute(self, name: str) -> str:
        """A custom resource keeps the attributes that request and count it."""
        if is_htcondors(name):
            return name
        prefix = found[0] if (found := _OF_A_RESOURCE.match(name)) else ""
        own = name[len(prefix) :].lower()
        return prefix + self._attributes.setdefault(own, f"Own{len(self._attributes) + 1}")

    def expression(self, text: str) -> str:
        """Give every name and value first: a pattern becomes a list of those that it matches."""
        return _TOKEN.sub(self._token, text)

    def _token(self, found: re.Match[str]) -> str:
        if found["pattern"]:
            test = f"regexp({found['pattern']}, Text, {found['options'] or chr(34) * 2})"
            matched = (text for text in self._texts if evaluate(test, {"Text": text}) is True)
            listed = "|".join(re.sub(r"[^\w@-]", ".", self.text(text)) for text in matched)
            subject = self.expression(found["subject"])
            # A slot's name ends in its machine's.
            start = "(^|@)" if subject.strip().lower().rpartition(".")[2] == "name" else "^"
            return f'regexp("{start}({listed or "nothing"})$",{subject})'
        if found["string"]:
            return self.text(found["string"])
        return self.attribute(found["attribute"]) if found["attribute"] else found[0]
