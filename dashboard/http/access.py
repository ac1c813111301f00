"""The guard in front of every route: host names, roles, cross-site writes and sizes."""

from collections.abc import Mapping, Sequence
from functools import partial
from urllib.parse import quote, urlencode, urlsplit

from flask import Flask, Request, Response, g, redirect, request
from werkzeug.wrappers import Response as Reply

from caraway.limits import MAX_REQUEST_BYTES, MAX_UPLOAD_BYTES
from dashboard.context.console import Console, Role
from dashboard.http.roles import Access, Roles
from dashboard.http.route import refusal
from dashboard.http.settings import is_loopback

_READING = ("GET", "HEAD", "OPTIONS")
# Charts set inline styles, and are saved as pictures through data: and blob: addresses.
_POLICY = (
    "default-src 'self'; script-src 'self' {hashes}; style-src 'self' 'unsafe-inline'; "
    "img-src 'self' data: blob:; font-src 'self' data:; object-src 'none'; base-uri 'none'; "
    "form-action 'self'; frame-ancestors 'self'"
)


_SIGN_IN = (
    "open the sign-in link that `caraway serve` printed as it started, or send the token"
    " in its data folder as `Authorization: Bearer TOKEN`"
)


class Guard:
    """Leaves in `g.console` the console as the caller may see it.

    `needs` has the role of each endpoint. One that it lacks is for administrators alone.
    """

    def __init__(
        self, consoles: Mapping[Role, Console], access: Access, needs: Mapping[str, Role]
    ) -> None:
        self._consoles, self._access, self._needs = consoles, access, needs
        prefix = consoles[Role.ADMINISTRATOR].url_prefix
        self._roles, self._upload = Roles(access, prefix), f"{prefix}upload"

    def protect(self, server: Flask, script_hashes: Sequence[str]) -> None:
        # First in line, so that nothing of the application runs for a refused request.
        server.before_request_funcs.setdefault(None, []).insert(0, self._admit)
        server.after_request(partial(_add_headers, _POLICY.format(hashes=" ".join(script_hashes))))

    def _admit(self) -> Reply | None:
        access, (role, user) = self._access, self._roles.of(request)
        # A page elsewhere can point its own name at 127.0.0.1, but it has no token or cookie.
        has_any_name = access.password or access.public or role == Role.ADMINISTRATOR
        if not (has_any_name or is_loopback(_host_name(request))):
            return refusal(
                403,
                f"the host name {request.headers.get('Host', '')!r} is not this machine's;"
                " use localhost, or start Caraway with a password file or as a public console",
            )
        if request.method not in _READING and _is_cross_site(request):
            return refusal(403, "a request from another site may not write here")
        # With no endpoint, all that follows is a redirect, a 404 or a 405.
        endpoint = request.endpoint
        needed = self._needs.get(endpoint, Role.ADMINISTRATOR) if endpoint else Role.GUEST
        if role < needed:
            return self._ask_to_sign_in(role)
        if "token" in request.args and role == Role.ADMINISTRATOR and request.method == "GET":
            # The cookie takes its place, so that an address which is passed on does not hold it.
            query = urlencode(
                [each for each in request.args.items(multi=True) if each[0] != "token"]
            )
            return redirect(quote(request.path) + (f"?{query}" if query else ""))
        limit = MAX_UPLOAD_BYTES if request.path == self._upload else MAX_REQUEST_BYTES
        if (request.content_length or 0) > limit:
            return refusal(413, f"the request is larger than the limit of {limit // 2**20} MiB")
        g.console = self._consoles[role].as_user(user)
        return None

    def _ask_to_sign_in(self, role: Role) -> Response:
        if role.sees_totals_only:
            return refusal(403, "only an administrator may do this")
        if role == Role.READER:
            return refusal(403, f"this console is public, so it is read-only; {_SIGN_IN}")
        scheme = request.headers.get("Authorization", "").lower().partition(" ")[0]
        if self._access.password is not None and not (
            "token" in request.args or scheme == "bearer"
        ):
            challenge = refusal(401, "a password is needed; any user name will do")
            challenge.headers["WWW-Authenticate"] = 'Basic realm="Caraway", charset="UTF-8"'
            return challenge
        return ask_for_token("a guest may not do this" if role else "that is not the token")


def ask_for_token(reason: str) -> Response:
    challenge = refusal(401, f"{reason}; {_SIGN_IN}")
    challenge.headers["WWW-Authenticate"] = 'Bearer realm="Caraway"'
    return challenge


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
    # What one caller was given must not reach another through a proxy's cache.
    response.headers.setdefault("Cache-Control", "private")
    return response
