import argparse
import importlib
import json
import pkgutil
from pathlib import Path

import benchmarks
from benchmarks.harness import open_bench
from benchmarks.peers import comparison

DATABASES = ["sqlite", "postgresql"]


def main():
    names = (module.name for module in pkgutil.iter_modules(benchmarks.__path__))
    modules = {n: importlib.import_module(f"benchmarks.{n}") for n in names if n != "__main__"}
    known = {name: module for name, module in modules.items() if hasattr(module, "measure")}
    usual, known["peers"] = list(known), comparison
    parser = argparse.ArgumentParser("python -m benchmarks")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of: {', '.join(known)}")
    parser.add_argument("--rows", type=int, nargs="+", default=[1000, 100_000, 1_000_000])
    parser.add_argument("--database", choices=DATABASES, nargs="+", default=DATABASES)
    parser.add_argument("--json", type=Path, help="also append each figure to this file")
    asked = parser.parse_args()
    if unknown := set(asked.names) - set(known):
        parser.error(f"no such benchmark: {', '.join(unknown)}")
    for name in asked.names or usual:
        for rows in asked.rows:
            for database in asked.database:
                print(f"\n{name}: {database}, {rows:,} rows", flush=True)
                with open_bench(database, rows) as bench:
                    known[name].measure(bench)
                if asked.json:
                    where = {"benchmark": name, "database": database, "rows": rows}
                    with asked.json.open("a") as file:
                        file.writelines(json.dumps(where | f) + "\n" for f in bench.figures)


main()
