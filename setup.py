"""Compile the per-reading code with mypyc when a wheel is built. Without a compiler the same source runs as is."""

import os
import sys
from pathlib import Path

from setuptools import setup

PER_READING_CODE = [
    "node/motejury_node/detector/**/*.py",
    "node/motejury_node/pipeline/judging.py",
    "node/motejury_node/reporting/reporter.py",
    "node/motejury_node/reporting/track.py",
    "node/motejury_node/wire/summaries.py",
    "motejury/scanning/tally.py",
    "node/motejury_node/reporting/verdict_csv.py",
    "simulator/motejury_simulator/radio/links.py",
    "simulator/motejury_simulator/radio/motes.py",
    "simulator/motejury_simulator/radio/routing.py",
]


def extensions():
    if "bdist_wheel" not in sys.argv or os.environ.get("MOTEJURY_NO_COMPILE"):
        return []
    from mypyc.build import mypycify

    files = [str(file) for pattern in PER_READING_CODE for file in sorted(Path().glob(pattern))]
    # The build environment lacks the run-time libraries, and only these files need to type-check.
    options = ["--config-file=", "--ignore-missing-imports", "--follow-imports=silent"]
    os.environ["MYPYPATH"] = os.pathsep.join(["node", "sink", "simulator"])
    modules = mypycify([*options, *(f for f in files if not f.endswith("__init__.py"))], group_name="motejury")
    for module in modules:
        module.optional = True
        # Fused multiply-adds round differently, and both forms must give the same verdicts.
        if sys.platform != "win32":
            module.extra_compile_args.append("-ffp-contract=off")
    return modules


setup(ext_modules=extensions())
