from rayens.cli import main

main()
