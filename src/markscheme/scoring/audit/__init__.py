"""What a rubric pays for laziness.

`made_up` tries replies that it writes itself, `recorded` changes real episodes, and `hacking`
reads a finished run. `files` runs all three on a user's files.
"""
