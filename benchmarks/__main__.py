"""Run the named benchmarks, or all of them, and print one Markdown table."""

import gc
import importlib
import os
import pkgutil

import click

import benchmarks
from dashboard.cli.main import GC_THRESHOLD


@click.command()
@click.argument("names", nargs=-1)
@click.option("--scale", default=1, help="Multiply the usual size. Limits apply at 1 only.")
def main(names: tuple[str, ...], scale: int) -> None:
    # As in the command. Peers that run in this process get it too.
    gc.set_threshold(GC_THRESHOLD)
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    found = (module.name for module in pkgutil.iter_modules(benchmarks.__path__))
    print("| Work | Caraway | Peer | Ratio | Limit | Met |\n|---|---|---|---|---|---|")
    for name in names or [name for name in found if not name.startswith("_")]:
        module = importlib.import_module(f"benchmarks.{name}")
        if hasattr(module, "run"):
            for result in module.run(scale):
                print(result.row(judged=scale == 1), flush=True)


if __name__ == "__main__":
    main()
