"""Keeps private links and people's words out of the log."""

import logging
import re
import traceback
from typing import Any

from django.conf import settings

_PRIVATE_LINK = re.compile(r"/(rate|enter|welcome/\w+|first-account)/[\w-]+")


class Discreet(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        # Another formatter may have left its full text here.
        record.exc_text = None
        return _PRIVATE_LINK.sub(r"/\1/[token]", super().format(record))

    def formatException(self, ei: Any) -> str:
        """Gives the traceback and the type, but not the message, which may quote a transcript or a database's row."""
        if settings.DEBUG or not ei[0]:
            return super().formatException(ei)
        return f"{''.join(traceback.format_tb(ei[2]))}{ei[0].__name__} (EQBENCH_DEBUG=true logs its message)"
