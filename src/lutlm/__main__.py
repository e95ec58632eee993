from lutlm.cli.main import main

main()
