"""Who a caller is: by the token, the password or the server's options."""

import hmac
from dataclasses import dataclass, field

from flask import Request, Response, after_this_request

from dashboard.context.console import Role
from dashboard.http.password import PasswordCheck, is_same

COOKIE_SECONDS = 365 * 86_400


@dataclass(frozen=True)
class Access:
    """With neither a password nor `public`, a caller without the token is a guest."""

    token: str = field(repr=False)
    password: str | None = field(default=None, repr=False)
    public: bool = False


class Roles:
    def __init__(self, access: Access, url_prefix: str) -> None:
        self._access, self._url_prefix = access, url_prefix
        self._check = PasswordCheck(access.password or "")
        # A browser does not keep cookies apart by port, and a host may have several consoles.
        self._cookie = f"caraway-{self._signed('name')[:8]}"

    def of(self, request: Request) -> Role:
        """A wrong token or password makes a caller nobody, so that a script learns of it."""
        access = self._access
        try:
            given = request.authorization
        except ValueError:
            given = None
        token = request.args.get("token", given.token if given and given.type == "bearer" else None)
        if token is not None:
            if not is_same(token, access.token):
                return Role.NOBODY
            if "token" in request.args:
                self._set_cookie(request, self._cookie, self._signed("administrator"))
            return Role.ADMINISTRATOR
        if is_same(request.cookies.get(self._cookie, ""), self._signed("administrator")):
            return Role.ADMINISTRATOR
        if access.password is None:
            return Role.READER if access.public else Role.GUEST
        if given and self._is_password(request, given.password or "", access.password):
            return Role.ADMINISTRATOR
        return Role.NOBODY

    def _is_password(self, request: Request, given: str, password: str) -> bool:
        """A browser that has given it before has a cookie to show, and waits behind no guesser."""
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
