"""HTTP that works behind proxies and rate limits."""

import ipaddress
import logging
import time
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

import httpx
from socksio import SOCKSError

from qam.errors import QamError

log = logging.getLogger(__name__)

_PROXY_SETTINGS = "HTTP_PROXY, HTTPS_PROXY, ALL_PROXY and NO_PROXY"
_WAITS = 6
_LONGEST_WAIT_SECONDS = 120


def is_loopback(host: str) -> bool:
    """Whether the host is this machine. That includes 0.0.0.0, which servers print as their address."""
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host.rstrip(".").rpartition(".")[2] == "localhost"
    return address.is_loopback or address.is_unspecified


def _seconds_asked(response: httpx.Response) -> float | None:
    """Retry-After is a number of seconds or a date."""
    asked = response.headers.get("Retry-After", "")
    try:
        if asked.replace(".", "", 1).isdecimal():
            return float(asked)
        moment = parsedate_to_datetime(asked)
    except (ValueError, OverflowError):
        return None
    return max(0, (moment.replace(tzinfo=moment.tzinfo or UTC) - datetime.now(UTC)).total_seconds())


class _PatientClient(httpx.Client):
    """It waits out HTTP 429. The server did not act on such a request, so even a POST is safe to repeat."""

    def send(self, request: httpx.Request, **options: Any) -> httpx.Response:
        waits = 0
        while (response := self._send_once(request, options)).status_code == httpx.codes.TOO_MANY_REQUESTS:
            response.close()
            asked = _seconds_asked(response)
            seconds = 2**waits if asked is None else asked
            if waits == _WAITS or seconds > _LONGEST_WAIT_SECONDS:
                when = f"in {asked:.0f} s" if asked else "later"
                raise QamError(
                    f"{request.url.host} takes no more requests for now (HTTP 429). "
                    f"Nothing is lost: run this command again {when}."
                )
            log.info("%s limits its requests. Waiting %.0f s.", request.url.host, seconds)
            time.sleep(seconds)
            waits += 1
        return response

    def _send_once(self, request: httpx.Request, options: dict[str, Any]) -> httpx.Response:
        try:
            return super().send(request, **options)
        except SOCKSError as error:  # httpx lets this one through.
            raise httpx.ProxyError(f"it does not speak SOCKS5 ({error})") from None


def client_for(url: str, *, timeout: float) -> httpx.Client:
    """A client for one server. It uses the environment's proxies, unless the server is on this machine."""
    is_local = is_loopback(httpx.URL(url).host)
    try:
        # A client that is given a transport looks for no proxy.
        transport = httpx.HTTPTransport() if is_local else None
        return _PatientClient(transport=transport, timeout=timeout, follow_redirects=True)
    except (ValueError, httpx.InvalidURL):
        # The setting is not repeated: it may hold a password.
        raise QamError(
            f"A proxy setting cannot be used. Check {_PROXY_SETTINGS}: a proxy's address starts with http://, "
            "https://, socks5:// or socks5h://, and NO_PROXY lists hosts."
        ) from None
    except OSError as error:
        raise QamError(f"The certificates in SSL_CERT_FILE cannot be read: {error}. Mend or unset it.") from None


def cause_of(error: Exception) -> str:
    """Why a request failed. Other errors than these can quote a header, and with it a token, so they are only named."""
    if isinstance(error, httpx.ProxyError):
        return f"the proxy failed: {error}; see {_PROXY_SETTINGS}"
    if isinstance(error, httpx.ConnectError) and "CERTIFICATE_VERIFY_FAILED" in str(error):
        return "its certificate is not trusted; name your institution's certificates in SSL_CERT_FILE"
    return (isinstance(error, httpx.NetworkError) and str(error)) or type(error).__name__
