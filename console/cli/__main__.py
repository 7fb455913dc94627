from twindeck.console.cli.main import main

main()
