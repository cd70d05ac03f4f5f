"""Rules that hold across the packages."""

import ast
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import motejury

ROOT = Path(__file__).parents[2]
LAYERS = ["motejury", "simulator/motejury_simulator", "sink/motejury_sink", "node/motejury_node"]


def imported_by(folder):
    for file in (ROOT / folder).rglob("*.py"):
        for statement in ast.walk(ast.parse(file.read_text())):
            if isinstance(statement, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in statement.names)
            elif isinstance(statement, ast.ImportFrom):
                yield (statement.module or "").partition(".")[0]


@pytest.mark.parametrize("depth", range(1, len(LAYERS)))
def test_imports_run_one_way(depth):
    assert set(imported_by(LAYERS[depth])).isdisjoint(Path(layer).name for layer in LAYERS[:depth])


def test_every_public_name_can_be_imported():
    assert all(callable(getattr(motejury, name)) for name in dir(motejury))


@pytest.mark.parametrize("module", ["motejury.cli", "motejury_node.wire.summaries", "motejury_node.detector"])
def test_the_command_line_and_the_detector_load_nothing_heavy(module):
    code = f"import sys, {module}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert module in loaded
    assert {"numpy", "fastapi", "duckdb", "pydantic", "aiomqtt"}.isdisjoint(loaded)


@pytest.mark.skipif(not os.environ.get("MOTEJURY_EXPECT_COMPILED"), reason="only a wheel is compiled")
def test_a_wheel_loads_its_compiled_form():
    """A failed compile does not fail the build, so nothing else would notice."""
    from motejury_node.detector.kernel import series

    assert not series.__file__.endswith(".py")


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))], ids=lambda page: page.name
)
def test_links_between_pages_lead_somewhere(page):
    targets = re.findall(r"\]\((?!\w+:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
