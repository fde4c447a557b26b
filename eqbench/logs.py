"""Keeps raters' private links out of the log."""

import logging
import re

_RATER_LINK = re.compile(r"/rate/[\w-]+")


class WithoutTokens(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return _RATER_LINK.sub("/rate/[token]", super().format(record))
