"""LaTeX, Unicode, Python-style and spelled-out mathematics, read into one tree.

text -> spelling -> tokens -> grammar -> tree
"""
