"""The SQL checker. `verify` is the way in; `queries` is what runs in a worker."""
