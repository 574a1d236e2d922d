"""Who may call `pit serve`. Its replies contain the user's documents."""

import ipaddress
import re
import secrets
from dataclasses import dataclass

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send


@dataclass(frozen=True)
class AccessPolicy:
    api_key: str | None = None
    allowed_origins: tuple[str, ...] = ()
    """The web pages that may call the server. By default none may."""
    loopback_only: bool = True
    """Whether the Host header must name this computer, which stops DNS rebinding. If not, `api_key` does that."""


class AccessMiddleware:
    def __init__(self, app: ASGIApp, policy: AccessPolicy) -> None:
        self._app = app
        self._policy = policy

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        error = self._check_headers(Headers(scope=scope)) if scope["type"] == "http" else None
        await (error or self._app)(scope, receive, send)

    def _check_headers(self, headers: Headers) -> JSONResponse | None:
        policy = self._policy
        if policy.loopback_only and not is_loopback(re.sub(r":\d+$", "", headers.get("host", "")).strip("[]")):
            return build_error_response(403, "The Host header must be localhost or a loopback address.")
        if "origin" in headers and headers["origin"] not in policy.allowed_origins:
            message = f"Requests from web pages are refused. To allow this one: --allow-origin {headers['origin']}"
            return build_error_response(403, message)
        if policy.api_key:
            scheme, _, key = headers.get("authorization", "").partition(" ")
            if scheme.lower() != "bearer" or not secrets.compare_digest(key.encode(), policy.api_key.encode()):
                return build_error_response(401, "Send the API key as 'Authorization: Bearer KEY'.", "invalid_api_key")
        return None


def is_loopback(host: str) -> bool:
    """Return whether `host` is "localhost" or a loopback address. No name is resolved."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def build_error_response(status_code: int, message: str, code: str | None = None) -> JSONResponse:
    return JSONResponse(build_error_body(status_code, message, code), status_code)


def build_error_body(status_code: int, message: str, code: str | None = None) -> dict[str, object]:
    """Return an error in OpenAI's format."""
    error_type = "server_error" if status_code >= 500 else "invalid_request_error"
    return {"error": {"message": message, "type": error_type, "param": None, "code": code}}
