"""Whether a program passes its tests. `solution` and `tester` run inside the sandbox."""
