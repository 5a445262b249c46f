"""Find the final answer in a response, and the answer in a gold as data sets ship it."""
