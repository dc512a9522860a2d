"""Draws docs/fix.svg from a real run of the README's first example."""

import io
from pathlib import Path

from rich.console import Console

import lads
from lads._cli.terminal import Printer, print_result

ROOT = Path(__file__).resolve().parent.parent

if __name__ == "__main__":
    console = Console(file=io.StringIO(), record=True, width=104)
    print_result(lads.fix(ROOT / "examples" / "missing-key" / "incident.json"), Printer(console))
    picture = console.export_svg(title="lads fix --incident examples/missing-key/incident.json")
    # The picture should not fetch fonts from another site.
    start, end = picture.index("@font-face"), picture.index(".terminal-", picture.index("@font-face"))
    (ROOT / "docs" / "fix.svg").write_text(picture[:start] + picture[end:])
