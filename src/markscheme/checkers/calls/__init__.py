"""Whether the function calls that a model made are those expected."""
