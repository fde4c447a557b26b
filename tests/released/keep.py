"""Writes this release's fixtures, which are then never changed: python -m tests.released.keep"""

import gzip
import json
import os
from importlib.metadata import version
from pathlib import Path

import django


def main():
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    from django.conf import settings
    from django.core.management import call_command
    from django.test.utils import setup_test_environment

    from tests.every_table import NAMES, fill
    from tests.installation import Installation
    from tests.public_names import public_names
    from tests.stand_in import StandIn

    folder = Path(__file__).parent / version("eqbench")
    folder.mkdir()
    setup_test_environment()
    call_command("migrate", verbosity=0)
    with StandIn() as server:
        fill(server)
    eqbench = Installation(settings.HOME, EQBENCH_HOME=str(settings.HOME))
    for name in NAMES:
        eqbench.run("export", name, "study", "-o", folder / f"{name}.zip")
    eqbench.run("backup", "backup")
    (folder / "db.sqlite3.gz").write_bytes(gzip.compress((settings.HOME / "backup").read_bytes()))
    exports = {name: {what: eqbench.exported(name, what) for what in ("ratings", "transcripts")} for name in NAMES}
    exports["crowd"] |= {what: eqbench.exported("crowd", what) for what in ("gold", "calls")}
    (folder / "exports.json.gz").write_bytes(gzip.compress(json.dumps(exports).encode()))
    lines = (" ".join([f"{name}:", *sorted(words)]) for name, words in sorted(public_names().items()))
    (folder / "names.txt").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
