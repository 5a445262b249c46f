"""One table a language, of the words that bear on an answer. Every module here is loaded.

A table has `WORDS`, its words by their `Role`, and `SCALES`, the value of each word that multiplies
a number. Words are in lower case, and `_` joins those of a phrase. Where two tables share a
spelling, English wins, so leave out a word that is common in another language with another meaning.
"""

from typing import Literal

Role = Literal[
    # What announces an answer
    "answer",  # before a colon or a link
    "marker",  # a whole marker, which needs neither
    "question",  # before a colon, it opens a new question
    "asking",  # how many: it shows that a question is in this language
    "final",
    "right",
    "option",
    # What leaves a value as it is
    "link",  # is, equals
    "verb",  # has, costs
    "so",
    "filler",  # exactly, still
    "about",
    "article",
    "plain",  # pronouns, and the usual nouns and adjectives of a result
    "counter",  # comes between a number and what it counts
    "preposition",
    "reason",  # opens a clause that explains or describes
    # What offers another
    "to",
    "and",
    "or",
    "hedge",
    "turn",  # wait, actually
    "but",
    # What withholds it
    "not",  # denies what follows
    "denial",  # denies what went before
    "wrong",  # denies either
    "belief",  # think, know: a denial once it is negated
    "doubt",
    "if",
    # What bounds or changes it
    "bound",  # before the value: at least
    "range",  # between
    "open",  # after the value: or more
    "change",  # half of, squared
    "times",  # a change only before another value
    "minus",
    "scale",
    # What marks a sentence as no conclusion
    "aside",
    "pending",
]
