"""Where the data folder and the bundled files are."""

import os
from pathlib import Path

from platformdirs import user_data_path

_PACKAGE = Path(__file__).resolve().parent
# A wheel carries these inside the package; a checkout has them beside it.
_BUNDLE = _PACKAGE if (_PACKAGE / "fixtures").is_dir() else _PACKAGE.parent
TEMPLATES = _BUNDLE / "templates"
FIXTURES = _BUNDLE / "fixtures"


def home() -> Path:
    chosen = os.environ.get("EQBENCH_HOME")
    return Path(chosen).expanduser().resolve() if chosen else user_data_path("eqbench", appauthor=False)
