from tussock.cli.app import main

main()
