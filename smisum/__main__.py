from smisum.cli.app import main

main()
