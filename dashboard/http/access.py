"""Who may ask for what: host names, cross-site writes, the password, and sizes of requests."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from urllib.parse import urlsplit

import flask
from flask import Flask, Request, Response, g

from caraway.limits import MAX_REQUEST_BYTES, MAX_UPLOAD_BYTES
from dashboard.http.password import PasswordCheck
from dashboard.http.settings import is_loopback

_READING = ("GET", "HEAD", "OPTIONS")
# Charts set inline styles, and are saved as pictures through data: and blob: addresses.
_POLICY = (
    "default-src 'self'; script-src 'self' {hashes}; style-src 'self' 'unsafe-inline'; "
    "img-src 'self' data: blob:; font-src 'self' data:; object-src 'none'; base-uri 'none'; "
    "form-action 'self'; frame-ancestors 'self'"
)


@dataclass(frozen=True)
class Access:
    """With neither a password nor `public`, only this machine's own names are answered."""

    password: str | None = field(default=None, repr=False)
    public: bool = False


def guard(server: Flask, access: Access, url_prefix: str, script_hashes: Sequence[str]) -> None:
    # First in line, so that nothing of the application runs for a refused request.
    admit = partial(_admit, access, PasswordCheck(access.password or ""), url_prefix)
    server.before_request_funcs.setdefault(None, []).insert(0, admit)
    server.after_request(partial(_add_headers, _POLICY.format(hashes=" ".join(script_hashes))))


def refusal(status: int, reason: str) -> Response:
    return Response(f"{reason}\n", status, mimetype="text/plain")


def _knows_password(access: Access, check: PasswordCheck, request: Request) -> bool:
    if access.password is None:
        return True
    try:
        credentials = request.authorization
    except ValueError:
        return False
    return credentials is not None and check.is_right(credentials.password or "")


def refuse(access: Access, url_prefix: str, request: Request) -> Response | None:
    """The reply to a request that may not be made. Its headers are enough to tell."""
    # A page elsewhere can point its own name at 127.0.0.1, but it cannot know the password.
    if not (access.password or access.public or is_loopback(_host_name(request))):
        return refusal(
            403,
            f"the host name {request.headers.get('Host', '')!r} is not this machine's;"
            " use localhost, or start Caraway with a password file or as a public console",
        )
    reading = request.method in _READING
    open_to_all = not request.content_length and request.path in (
        "/healthz",
        f"{url_prefix}healthz",
    )
    if not (open_to_all or g.trusted):
        challenge = refusal(401, "a password is needed; any user name will do")
        challenge.headers["WWW-Authenticate"] = 'Basic realm="Caraway", charset="UTF-8"'
        return challenge
    if not reading and _is_cross_site(request):
        return refusal(403, "a request from another site may not write here")
    # Pages are drawn by POSTs too. Those of them that change anything check `read_only`.
    if not reading and access.public and request.path != f"{url_prefix}_dash-update-component":
        return refusal(403, "this console is public, so it is read-only")
    limit = MAX_UPLOAD_BYTES if request.path == f"{url_prefix}upload" else MAX_REQUEST_BYTES
    if (request.content_length or 0) > limit:
        return refusal(413, f"the request is larger than the limit of {limit // 2**20} MiB")
    return None


def _admit(access: Access, check: PasswordCheck, url_prefix: str) -> Response | None:
    g.trusted = _knows_password(access, check, flask.request)
    return refuse(access, url_prefix, flask.request)


def _host_name(request: Request) -> str:
    try:
        return urlsplit(f"//{request.host}").hostname or ""
    except ValueError:
        return ""


def _is_cross_site(request: Request) -> bool:
    """Browsers name the requesting site. A request that names none is from a script."""
    if site := request.headers.get("Sec-Fetch-Site"):
        return site not in ("same-origin", "none")
    origin = request.headers.get("Origin")
    if origin is None:
        return False
    # A page on another site cannot set X-Forwarded-Host, so it is safe to believe.
    ours = (request.headers.get("Host"), request.headers.get("X-Forwarded-Host"))
    return origin.partition("://")[2].lower() not in [host.lower() for host in ours if host]


def _add_headers(policy: str, response: Response) -> Response:
    response.headers["Content-Security-Policy"] = policy
    response.headers["X-Content-Type-Options"] = "nosniff"
    response.headers["Referrer-Policy"] = "same-origin"
    return response
