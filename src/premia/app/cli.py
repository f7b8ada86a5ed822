"""The entry point of the `premia` command."""

import gc


def main() -> None:
    # Modules live until exit, and searching them for garbage takes a fifth of the start-up.
    gc.disable()
    from premia.app.command import run

    gc.freeze()
    gc.enable()
    run()
