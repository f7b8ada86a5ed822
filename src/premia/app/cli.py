"""The entry point of the `premia` command."""

import atexit
import gc
import importlib
from types import ModuleType


def main() -> None:
    """Run the command line."""
    import_for_good("premia.app.command").run()


def import_for_good(module: str) -> ModuleType:
    """Import a module and premia's components, in a process that keeps them until it exits.

    Searching what is imported for garbage would take a fifth of the start-up, and as long again
    at the exit.
    """
    gc.disable()
    try:
        importlib.import_module("premia.api").load_builtins()
        return importlib.import_module(module)
    finally:
        gc.freeze()
        gc.enable()
        atexit.register(gc.freeze)
