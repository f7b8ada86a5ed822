from premia.app.cli import main

main()
