from esqac.cli import main

main()
