"""Keeps private links out of the log."""

import logging
import re

_RATER_LINK = re.compile(r"/(rate|enter|welcome/\w+|first-account)/[\w-]+")


class WithoutTokens(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return _RATER_LINK.sub(r"/\1/[token]", super().format(record))
