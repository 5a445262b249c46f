"""One self-contained HTML page for scored files or training runs."""
