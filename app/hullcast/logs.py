"""Log lines that name their request, and never what it asked about."""

import logging
import traceback
from contextvars import ContextVar
from typing import Any

from hullcast.core.errors import SetupError

REQUEST_ID: ContextVar[str] = ContextVar("request_id", default="-")


class _RequestIdFilter(logging.Filter):
    def filter(self, record: logging.LogRecord) -> bool:
        record.request_id = REQUEST_ID.get()
        return True


LOG_CONFIG: dict[str, Any] = {
    "version": 1,
    "disable_existing_loggers": False,
    "filters": {"request_id": {"()": _RequestIdFilter}},
    "formatters": {"line": {"format": "%(asctime)s %(levelname)s [%(request_id)s] %(message)s"}},
    "handlers": {
        "stderr": {"class": "logging.StreamHandler", "formatter": "line", "filters": ["request_id"]}
    },
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {"hullcast": {"level": "INFO"}, "uvicorn.error": {"level": "INFO"}},
}


def log_fault(logger: logging.Logger, error: Exception) -> None:
    """The error's type and place. Its message may quote a user's structure."""
    frames = "".join(traceback.format_tb(error.__traceback__)).rstrip()
    cause = error if isinstance(error, SetupError) else type(error).__name__
    logger.error("%s\n%s", cause, frames)
