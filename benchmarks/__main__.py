"""Print a Markdown table of times and ratios: `make bench`, or `make bench ONLY="tiny stack"`."""

import argparse
import importlib
from pathlib import Path

from .harness import Bench

CASES = sorted(path.stem for path in Path(__file__).with_name("cases").glob("*.py"))

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("cases", nargs="*", choices=CASES)
parser.add_argument("--rounds", type=int, default=3)
arguments = parser.parse_args()

print("| Case | plumbline.terraform | Others, and how many times as long they take |\n|---|---|---|", flush=True)
for name in arguments.cases or CASES:
    with Bench(arguments.rounds) as bench:
        importlib.import_module(f"benchmarks.cases.{name}").run(bench)
