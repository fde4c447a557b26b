#!/usr/bin/env python
"""The same as the `eqbench` command."""

from eqbench.cli import main

if __name__ == "__main__":
    main()
