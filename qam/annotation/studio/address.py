"""A Label Studio's address and token, from what people paste."""

import re
from urllib.parse import urlsplit

from qam.errors import QamError
from qam.network import is_loopback

# Only Label Studio's own pages are cut off. A prefix may use the same words, as JupyterHub's /user/ana/proxy/8080 does.
_OWN_PAGE = re.compile(
    r"""/( projects (/\d+ (/(data|settings) (/[\w-]+)* )? )?
         | user/(login|signup|account) (/[\w-]+)?
         | organization (/(people|models|webhooks))?
         | api (/(projects|tasks|users|current-user|token|version) (/[\w-]+)* )?
       )$""",
    re.VERBOSE,
)


def server_address(typed: str) -> str:
    """The server's root, from whatever was pasted: a project's page, an API address, or a bare host."""
    typed = typed.strip()
    try:
        parts = urlsplit(typed if "://" in typed else f"//{typed}")
        is_plain = parts.port not in (None, 443) or is_loopback(parts.hostname or "")
        scheme = parts.scheme or ("http" if is_plain else "https")
    except ValueError:
        scheme = ""
    if scheme not in ("http", "https") or not parts.hostname or " " in typed:
        # What was typed is not repeated: it may be a token in the wrong variable.
        raise QamError("The Label Studio address is not valid. Write it like http://localhost:8080.")
    return f"{scheme}://{parts.netloc.rpartition('@')[2].lower()}{_OWN_PAGE.sub('', parts.path.rstrip('/'))}"


def clean_token(typed: str) -> str:
    token = re.sub(r"^(token|bearer) +", "", typed.strip().strip("\"'"), flags=re.IGNORECASE)
    if not re.fullmatch(r"[!-~]+", token):
        raise QamError(
            "The Label Studio token holds spaces or unusual characters. Copy it again from Account & Settings."
        )
    return token
