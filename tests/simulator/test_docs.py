import re
import shlex
from pathlib import Path

import pytest

from motejury.cli import main
from motejury_simulator.experiments.figures import FIGURES
from motejury_simulator.scenarios import named_scenarios
from motejury_simulator.scenarios.loading import setting_names
from motejury_simulator.traffic.payloads import FORMATS

DOCS = Path(__file__).parents[2] / "docs"


@pytest.mark.parametrize("page", ["simulator.md", "experiments.md"])
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"```(\w+)\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)
    assert blocks
    for language, text in blocks:
        if named := re.match(r"# (\S+)\n", text):
            Path(named[1]).write_text(text)
        elif language == "python":
            exec(text, {"__name__": "__main__"})
        else:
            for command in text.replace("\\\n", "").splitlines():
                assert main(shlex.split(command)[1:]) == 0


def test_every_setting_scenario_format_and_figure_is_documented():
    text = "".join((DOCS / page).read_text() for page in ("simulator.md", "experiments.md", "worlds.md"))
    settings = [name for name in setting_names() if "." in name and ".planted." not in name]
    assert [name for name in (*settings, *named_scenarios(), *FORMATS, *FIGURES) if f"`{name}`" not in text] == []
