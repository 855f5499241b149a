from cellconsole.cli.main import main

main()
