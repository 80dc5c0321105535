from shijin.cli import main

main()
