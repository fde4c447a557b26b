"""Text that a spreadsheet would run as a formula: escaped on export, restored on import."""

import re

# Apostrophes count as part of the run-up, so that restoring is exact.
_FORMULA = re.compile("['\\s]*[=+\\-@＝＋－＠\t\r\n]")


def escape(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) else text


def unescape(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text, 1) else text
