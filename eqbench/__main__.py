from eqbench.cli import main

main()
