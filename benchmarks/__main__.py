"""Runs the benchmarks, and prints each target beside its measurement and its baseline."""

import importlib
import os
import platform
import sys
import tempfile
from pathlib import Path

import click

from tests.support import network

BENCHMARK_NAMES = sorted(path.stem for path in Path(__file__).parent.glob("[a-z]*.py"))
ROW_FORMAT = "{:<50} {:>12} {:>10} {:<6} {}"


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice(BENCHMARK_NAMES))
def main(names):
    network.isolate()
    click.echo(
        f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, "
        f"load {os.getloadavg()[0]:.1f}, Python {platform.python_version()}\n"
    )
    click.echo(ROW_FORMAT.format("", "Target", "Measured", "", "Baseline"))
    missed = False
    for name in names or BENCHMARK_NAMES:
        benchmark = importlib.import_module(f"benchmarks.{name}")
        if not names and hasattr(benchmark, "SLOW"):  # it runs only when named
            continue
        click.echo(f"{name}: {benchmark.__doc__.splitlines()[0]}")
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as directory:
            for row in benchmark.run(Path(directory)):
                missed |= row.missed
                cells = row.target, row.measured, "MISSED" if row.missed else ""
                click.echo(ROW_FORMAT.format(f"  {row.label}", *cells, row.baseline).rstrip())
    sys.exit(missed)


main(prog_name="./run.sh bench")
