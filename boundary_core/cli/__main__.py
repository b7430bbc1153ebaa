from boundary_core.cli import main

main()
