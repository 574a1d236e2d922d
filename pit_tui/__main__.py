from pit_tui.cli.main import main

main()
