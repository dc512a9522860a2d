import runpy
from pathlib import Path


def test_the_reference_is_current():
    script = runpy.run_path(str(Path(__file__).parents[2] / "scripts" / "write_rules_reference.py"))
    assert script["PAGE"].read_text(encoding="utf-8") == script["page"](), "run scripts/write_rules_reference.py"
