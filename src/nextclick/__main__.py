from nextclick.cli.app import main

main()
