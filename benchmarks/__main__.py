"""`python -m benchmarks [NAME ...]` prints the speed table of docs/benchmarks.md."""

import importlib
import sys

NAMES = (
    *("extraction", "selection", "weka", "command", "neural", "training", "words"),
    *("prediction", "scale", "copies", "tables", "largest"),
)


def main() -> None:
    print("| Work | emolab | Peer | Ratio | Target | |\n|---|---|---|---|---|---|")
    for name in sys.argv[1:] or NAMES:
        for row in importlib.import_module(f"benchmarks.{name}").measure():
            print(f"| {' | '.join(row.cells)} |", flush=True)


if __name__ == "__main__":
    main()
