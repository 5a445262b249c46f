"""One self-contained HTML page for a scored file or a training run."""
