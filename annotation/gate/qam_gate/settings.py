"""Label Studio's own settings, with the gate added."""

import logging
import re
from typing import Any

from core.settings import base
from core.settings.base import *  # noqa: F403

# Label Studio's settings read this module while it is still loading, so these must come first.
SENTRY_DSN = ""

from core.settings.label_studio import *  # noqa: E402, F403

base.MIDDLEWARE.append("qam_gate.middleware.Gate")
# A round writes while people do. A transaction that began by reading would fail at once instead of waiting.
base.DATABASES_ALL["sqlite"]["OPTIONS"].update(timeout=60, transaction_mode="IMMEDIATE")

_KEY = re.compile(r"(?i)(key(?:=|%3D))[\w-]+")
_make_record = logging.getLogRecordFactory()


def _record_without_keys(*arguments: Any, **options: Any) -> logging.LogRecord:
    record = _make_record(*arguments, **options)
    if _KEY.search(f"{record.msg} {record.args}"):
        record.msg, record.args = _KEY.sub(r"\1[hidden]", record.getMessage()), ()
    return record


logging.setLogRecordFactory(_record_without_keys)
# These are asked every few seconds, for weeks.
logging.getLogger("django.server").addFilter(
    lambda record: not re.search("GET /qam/(changes|left)/", record.getMessage())
)
