"""The math checker. `verify` is the way in; `compare` hands each form to its own module."""
