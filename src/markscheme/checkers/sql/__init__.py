"""The SQL checker. Start at `verify`; `queries` and `results` run in a worker process."""
