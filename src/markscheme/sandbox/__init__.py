"""Run a program that we do not trust. It knows nothing of tests or rewards.

Start at `box`. It, `process`, `launch` and `rules` run in the user's process. `parent` forks each
program, and `programs` runs in the child. Those two import little, since every module makes a fork
slower.
"""
