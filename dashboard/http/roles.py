"""Who a caller is: by the token, the password or the server's options."""

import hmac
import time
from dataclasses import dataclass, field
from typing import NamedTuple

from flask import Request, Response, after_this_request

from dashboard.context.console import Role
from dashboard.context.turns import Turns
from dashboard.http.token import MIN_LENGTH

WRONG_PASSWORD_SECONDS = 0.5
# Each holds one of the server's threads.
MAX_WAITING_ATTEMPTS = 16
COOKIE_SECONDS = 365 * 86_400


def is_same(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), secret.encode())


class PasswordCheck:
    """Attempts take turns, and a wrong one keeps its turn for a while.

    To delay only the wrong ones would slow nothing, since a guesser need not wait for a refusal.
    """

    def __init__(self, password: str) -> None:
        self._password = password
        self._turns = Turns(1, MAX_WAITING_ATTEMPTS - 1, "passwords are being guessed")

    def is_right(self, given: str) -> bool:
        with self._turns.take():
            if not (is_right := is_same(given, self._password)):
                time.sleep(WRONG_PASSWORD_SECONDS)
            return is_right


@dataclass(frozen=True)
class Access:
    """With neither a password nor `public`, a caller without the token is a guest."""

    token: str = field(repr=False)
    password: str | None = field(default=None, repr=False)
    public: bool = False
    # The header in which a proxy that has the password names its user.
    user_header: str | None = None
    admins: tuple[str, ...] = ()


class Caller(NamedTuple):
    role: Role
    user: str = ""


class Roles:
    def __init__(self, access: Access, url_prefix: str) -> None:
        self._access, self._url_prefix = access, url_prefix
        self._check = PasswordCheck(access.password or "")
        # A browser does not keep cookies apart by port, and a host may have several consoles.
        self._cookie = f"caraway-{self._signed('name')[:8]}"

    def of(self, request: Request) -> Caller:
        """A wrong token or password makes a caller nobody, so that a script learns of it."""
        access = self._access
        try:
            given = request.authorization
        except ValueError:
            given = None
        token = request.args.get("token", given.token if given and given.type == "bearer" else None)
        if token is not None:
            if not is_same(token, access.token):
                return Caller(Role.NOBODY)
            if "token" in request.args:
                self._set_cookie(request, self._cookie, self._signed("administrator"))
            return Caller(Role.ADMINISTRATOR)
        has_cookie = is_same(request.cookies.get(self._cookie, ""), self._signed("administrator"))
        if access.password is None or (has_cookie and not access.user_header):
            others = Role.READER if access.public else Role.GUEST
            return Caller(Role.ADMINISTRATOR if has_cookie else others)
        if not (given and self._is_password(request, given.password or "", access.password)):
            return Caller(Role.ADMINISTRATOR if has_cookie else Role.NOBODY)
        if not access.user_header:
            return Caller(Role.ADMINISTRATOR)
        # WSGI reads a header as Latin-1.
        named = request.headers.get(access.user_header, "").encode("latin-1", "replace")
        user = named.decode(errors="replace").strip()
        if has_cookie or user in access.admins:
            return Caller(Role.ADMINISTRATOR, user)
        return Caller(Role.USER if user else Role.MONITOR, user)

    def _is_password(self, request: Request, given: str, password: str) -> bool:
        """A browser that has given it before has a cookie to show, and waits behind no guesser."""
        if len(password) >= MIN_LENGTH:
            # Like the token, it is past guessing.
            return is_same(given, password)
        if self._access.user_header:
            # The proxy gave it. With the cookie, its user could guess it without waiting.
            return self._check.is_right(given)
        name, proof = f"{self._cookie}-known", self._signed(f"password {password}")
        if is_same(request.cookies.get(name, ""), proof):
            return is_same(given, password)
        if is_right := self._check.is_right(given):
            self._set_cookie(request, name, proof)
        return is_right

    def _signed(self, purpose: str) -> str:
        return hmac.digest(self._access.token.encode(), purpose.encode(), "sha256").hex()

    def _set_cookie(self, request: Request, name: str, value: str) -> None:
        secure = request.is_secure or request.headers.get("X-Forwarded-Proto") == "https"

        @after_this_request
        def add(reply: Response) -> Response:
            path = self._url_prefix
            reply.set_cookie(
                name, value, COOKIE_SECONDS, path=path, secure=secure, httponly=True, samesite="Lax"
            )
            return reply
