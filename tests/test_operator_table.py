"""The operator table in the manual follows the code."""

import runpy
from pathlib import Path


def test_the_table_is_current():
    tool = runpy.run_path(str(Path(__file__).parents[1] / "tools" / "operator_table.py"))
    assert tool["PAGE"].read_text() == tool["current_page"](), "run `python tools/operator_table.py`"
