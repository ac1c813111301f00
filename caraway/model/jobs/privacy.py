"""What is never stored of a job's ad: commands, arguments, environments, paths and secrets."""

import re
from functools import lru_cache

from caraway.condor.ads.ad import Ad, Expression
from caraway.model.jobs.attributes import MAX_REMEMBERED_LAYOUTS

MAX_REMEMBERED_NAMES = 8192

# Sites and the job router keep copies under such names as Orig_Args, so the ending decides.
_PRIVATE = re.compile(
    r"""
    (cmd|command|executable|args|arguments|env|environment|script)\d*$
    | secret | token | passw | passphrase | credential | claimid | capability | cookie
    | (api|access|auth|private|session|ssh|transfer)_?key | userdata | metadata | ^_condor_priv
    | (^|_)(in|out|err|iwd|userlog|x509userproxy|outputdestination|checkpointdestination)$
    | (transfer(in|out)put|remaps|files?|filelist|log|dir|path|url)$
    """,
    re.IGNORECASE | re.VERBOSE,
)
# An explanation may quote the command that failed, or an address with a signature in it.
_EXPLANATION = re.compile(r"(reason|exception|message|msg|error)$", re.IGNORECASE)
_QUOTED_PRIVATE = re.compile(r"(?<=with arguments ).*|(?<!\S)'[^']*'|(?<!\S)\S*[/\\]\S*", re.DOTALL)


def without_private(ad: Ad) -> Ad:
    """A copy that is safe to store. A number or a truth value is never private."""
    safe = dict(ad)
    for name in _needing_care(tuple(ad)):
        value = ad[name]
        if type(value) not in (str, Expression):
            continue
        if is_private(name):
            del safe[name]
        elif isinstance(value, str):
            safe[name] = _QUOTED_PRIVATE.sub("…", value)
    return safe


@lru_cache(maxsize=MAX_REMEMBERED_NAMES)
def is_private(name: str) -> bool:
    """Whether an attribute of this name is dropped if it is text or an expression."""
    return name.lower() != "shouldtransferfiles" and bool(_PRIVATE.search(name))


@lru_cache(maxsize=MAX_REMEMBERED_LAYOUTS)
def _needing_care(names: tuple[str, ...]) -> list[str]:
    return list(filter(_needs_care, names))


@lru_cache(maxsize=MAX_REMEMBERED_NAMES)
def _needs_care(name: str) -> bool:
    return is_private(name) or bool(_EXPLANATION.search(name))
