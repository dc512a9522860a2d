import os
import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))

from scripts.rig.__main__ import CANNOT_RUN_HERE, main


def test_it_says_why_it_cannot_start_and_makes_nothing(monkeypatch, tmp_path, capsys):
    monkeypatch.setenv("LADS_RIG_DIR", str(tmp_path))
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    monkeypatch.setattr(sys, "argv", ["rig", "up"])
    monkeypatch.setattr("signal.signal", lambda number, handler: None)
    assert main() == CANNOT_RUN_HERE
    assert capsys.readouterr().err.startswith(("rig: the rig needs root", "rig: the rig runs only on Linux"))
    assert not list(tmp_path.iterdir())


def test_a_name_cannot_lead_out_of_the_state_folder(monkeypatch, tmp_path):
    monkeypatch.setenv("LADS_RIG_DIR", str(tmp_path))
    monkeypatch.setattr(sys, "argv", ["rig", "down", "--name", "../images"])
    with pytest.raises(SystemExit, match="2"):
        main()
