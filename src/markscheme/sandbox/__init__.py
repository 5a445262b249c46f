"""Run a program that we do not trust. It knows nothing of tests or rewards.

`box`, `process`, `keepers` and `rules` run in the user's process. `parent` and `programs` run on
the other side, and import little, since every module makes a fork slower.
"""
