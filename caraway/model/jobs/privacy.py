"""What is never stored of an ad: commands, arguments, environments, paths and secrets.

An attribute is judged by its name and by its value. A private one is dropped whole and not
rewritten, so that matching knows it to be missing. An explanation or a policy is kept in part.
"""

import re
from functools import lru_cache

from caraway.condor.ads.ad import Ad, Expression

MAX_REMEMBERED_NAMES = 8192
MAX_REMEMBERED_VALUES = 4096

_LONGEST_PATH = 1000

# Sites and the job router keep copies under such names as Orig_Args, so the ending decides.
_PRIVATE_NAME = re.compile(
    r"""
    (cmd|command(line)?|executable|args|arguments|env|environment|script)\d*$
    | secret | token(?!issuer$) | passw | passphrase | credential | claimid | capability | cookie
    | (api|access|auth|private|session|ssh|transfer)_?key | key(id)?$
    | userdata | metadata | ^_condor_priv
    | (^|_)(in|out|err|iwd|userlog|x509userproxy|outputdestination|checkpointdestination)$
    | (transfer(in|out)put|remaps|files?|filelist|log|dir|path|url)$
    | (jobdescription|notes|notifyuser|email|proxysubject|dockerimage)$
    """,
    re.IGNORECASE | re.VERBOSE,
)
# An issuer's address and the name of a VO's role look like paths, and are what sites account by.
_PUBLIC_PATH_NAME = re.compile(r"(issuer|firstfqan)$", re.IGNORECASE)
# An explanation may quote the command that failed, or an address with a signature in it.
_EXPLANATION_NAME = re.compile(r"(reason|exception|message|msg|error)$", re.IGNORECASE)

_CREDENTIAL = re.compile(
    r"""
    ://[^\s/]*@ | ://[^\s?:]*(:\d+[^\s?:]*)?\?
    | (?<![^\s=,;])[^\s:@/=,;]+:[^\s:@]+@\w
    | (passw(or)?d|secret|token|key|authz|signature)=[^\s=] | \bbearer\s+\S
    | (?<![\w-])eyJ[\w-]{8,}\.
    """,
    re.IGNORECASE | re.VERBOSE,
)
# The names of images in a registry, and whatever is in CVMFS, are public. Policies match on them.
_PATH = re.compile(
    r"""
    (?<![^\s=,;'"(])(~\w*|\.\.?)?/(?!cvmfs\b)[\w.] | (?<!\w)[a-z]:\\ | \w:/\w
    | (?<!docker)(?<!oras)://[^\s/]*/+[^\s/]
    """,
    re.IGNORECASE | re.VERBOSE,
)
_IN_EXPLANATION = re.compile(
    r"(?<=with arguments ).*|(?<!\S)'[^']*'|(?<!\S)\S*[/\\]\S*|(?<=earer )\S+", re.DOTALL
)
# A file's name, at the end of its path. An address may end in a secret, so there it needs a dot.
_BASE_NAME = re.compile(
    r"(?:[^\s?#]*://[^\s?#/]*/(?=[^?#]*\.\w)|(?!.*://))(?:[^\s?#]*[/\\])?([\w.+-]{1,80})"
    r"""(?:[?#]\S*|['")]*([:,;]?))"""
)
_WORD = re.compile(r"\S+")
# Text with none of these is never private, and most has none.
_MAY_BE_PRIVATE = re.compile(r"[/\\=:]|eyJ|earer")
# A string in an expression, after its name if it is a member of a nested ad.
_STRING = re.compile(r'(?:\b(\w++)\s*+=\s*+)?"((?:\\.|[^"\\])*+)"?', re.DOTALL)


def without_private(ad: Ad) -> Ad:
    """A copy that is safe to store. A number or a truth value is never private."""
    safe = dict(ad)
    for name, value in ad.items():
        if isinstance(value, str | Expression):
            kept = safe[name] = safe_value(name, value)
            if kept is None:
                del safe[name]
    return safe


def safe_value(name: str, value: str | Expression) -> str | Expression | None:
    """What may be stored of an attribute, or None if nothing may."""
    if is_private(name):
        return None
    if isinstance(value, Expression):
        return _safe_expression(value) if '"' in value.text else value
    if _is_explanation(name):
        shortened = _IN_EXPLANATION.sub(_base_name, value)
        return _WORD.sub(lambda word: "…" if _CREDENTIAL.search(word[0]) else word[0], shortened)
    return None if _MAY_BE_PRIVATE.search(value) and _is_private_text(name, value) else value


@lru_cache(maxsize=MAX_REMEMBERED_NAMES)
def is_private(name: str) -> bool:
    """Whether an attribute of this name is dropped if it is text or an expression."""
    return name.lower() != "shouldtransferfiles" and bool(_PRIVATE_NAME.search(name))


def _base_name(private: re.Match[str]) -> str:
    text = private[0]
    is_argument = private.string.endswith("with arguments ", 0, private.start())
    found = None if is_argument or len(text) > _LONGEST_PATH else _BASE_NAME.fullmatch(text)
    return f"…/{found[1]}{found[2] or ''}" if found else "…"


@lru_cache(maxsize=MAX_REMEMBERED_NAMES)
def _is_explanation(name: str) -> bool:
    return bool(_EXPLANATION_NAME.search(name))


@lru_cache(maxsize=MAX_REMEMBERED_VALUES)
def _is_private_text(name: str, text: str) -> bool:
    has_path = _PATH.search(text) and not _PUBLIC_PATH_NAME.search(name)
    return bool(has_path or _CREDENTIAL.search(text))


@lru_cache(maxsize=MAX_REMEMBERED_VALUES)
def _safe_expression(expression: Expression) -> Expression | None:
    """A policy loses only its private strings: whatever equals one of them is dropped itself."""
    text = _STRING.sub(_safe_string, expression.text)
    if text == expression.text:
        return expression
    return None if text.lstrip().startswith(("[", "{")) else Expression(text)


def _safe_string(string: re.Match[str]) -> str:
    name, text = string[1] or "", string[2]
    if safe_value(name, text) == text:
        return string[0]
    return f'{name} = "…"' if name else '"…"'
