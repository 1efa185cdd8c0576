"""Without a key, keeps the web pages that a user visits away from the service.

A foreign page can post a form to it, which shows in `Origin`, or point a domain of its own at
this machine, which shows in `Host`.
"""

import ipaddress
import socket
from collections.abc import Collection
from contextlib import suppress
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from hullcast.server.errors import problem_reply

_REMEDY = "List it in HULLCAST_ALLOWED_HOSTS, or set HULLCAST_API_KEY."


class RefuseForeignPages:
    def __init__(self, app: ASGIApp, allowed_hosts: Collection[str]) -> None:
        self._app = app
        self._allowed = {_name(host) for host in allowed_hosts} - {""}
        self._own_name = socket.gethostname().lower()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and (detail := self._refusal(Headers(scope=scope))):
            await problem_reply(None, "forbidden", detail)(scope, receive, send)
        else:
            await self._app(scope, receive, send)

    def _refusal(self, headers: Headers) -> str | None:
        host = headers.get("host", "localhost")
        if not self._is_own(_name(host)):
            return f"The request names a host that this service doesn't know. {_REMEDY}"
        origin = headers.get("origin")
        # A browser knows best, and a proxy may have rewritten the host.
        if origin is None or headers.get("sec-fetch-site") == "same-origin":
            return None
        if origin.partition("://")[2].lower() == host.lower() or _name(origin) in self._allowed:
            return None
        return f"The request comes from a page on another host. {_REMEDY}"

    def _is_own(self, name: str) -> bool:
        """No stranger can register an address, or a name without a dot, such as Compose's `api`."""
        with suppress(ValueError):
            ipaddress.ip_address(name)
            return True
        is_local = bool(name) and ("." not in name or name.endswith(".localhost"))
        return is_local or name in self._allowed or name == self._own_name


def _name(place: str) -> str:
    """The host alone, of a URL or of a host with a port. Empty where it can't be read."""
    with suppress(ValueError):
        return urlsplit(place.strip() if "//" in place else f"//{place.strip()}").hostname or ""
    return ""
