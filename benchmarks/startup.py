"""`premia --help` and a config error, against `import torch`."""

import sys

from benchmarks.harness import print_table, process_cost

PREMIA = (sys.executable, "-m", "premia.app")
COMMANDS = {
    "import torch": ((sys.executable, "-c", "import torch"), 0),
    "premia --help": ((*PREMIA, "--help"), 0),
    "premia modle=ols": ((*PREMIA, "modle=ols"), 1),
    "premia model=nn3 uncertainty=gibbs": ((*PREMIA, "model=nn3", "uncertainty=gibbs"), 1),
}


def main() -> None:
    seconds = {
        name: min(process_cost(*command, status=status).seconds for _ in range(5))
        for name, (command, status) in COMMANDS.items()
    }
    rows = [
        {"command": name, "seconds": time, "share of torch": time / seconds["import torch"]}
        for name, time in seconds.items()
    ]
    print_table("Start-up (best of five)", rows)


if __name__ == "__main__":
    main()
