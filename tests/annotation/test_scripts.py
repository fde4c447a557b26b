import re
from graphlib import TopologicalSorter

from tests.support import ROOT


def test_the_raters_scripts_import_each_other_without_a_circle():
    scripts = (ROOT / "annotation/static/annotation").glob("*.js")
    imports = {path.name: re.findall(r'"\./(\w+\.js)"', path.read_text()) for path in scripts}
    assert "preview.js" in imports["server.js"]
    assert set(TopologicalSorter(imports).static_order()) == set(imports)
