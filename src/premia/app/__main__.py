"""`python -m premia.app` is the `premia` command."""

from premia.app.cli import main

main()
