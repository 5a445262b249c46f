"""The 29 instructions that IF-RLVR's training rows add to IFEval's, checked as worded."""

from __future__ import annotations

import re
from itertools import pairwise

from markscheme.checkers.instructions.arguments import Relation, Text, Verbatim, Words
from markscheme.checkers.instructions.ifeval import letter_count
from markscheme.checkers.instructions.units import (
    Rule,
    divided,
    has_content,
    lower_words,
    occurrences,
    paragraphs,
    sentences,
    words,
)


def opens_with(reply: str, first_word: Words) -> bool:
    wanted = lower_words(first_word)
    return lower_words(reply)[: len(wanted)] == wanted


def closes_with(reply: str, last_word: Words) -> bool:
    wanted = lower_words(last_word)
    return lower_words(reply)[-len(wanted) :] == wanted


def sentences_open_with(reply: str, first_word: Words) -> bool:
    return all(opens_with(own, first_word) for own in sentences(reply) or [reply])


def sentences_close_with(reply: str, last_word: Words) -> bool:
    return all(closes_with(own, last_word) for own in sentences(reply) or [reply])


def _starred(reply: str) -> list[str]:
    """The parts between `* * *`, as the instructions spell it, or `***`, as their checker does."""
    return divided(re.sub(r"(?<!\S)\* ?\* ?\*(?!\S)", "\0", reply.replace("\0", "")), "\0")


def _are_two(parts: list[str]) -> bool:
    return len(parts) == 2 and all(map(has_content, parts))


def has_word(reply: str, keyword: Text) -> bool:
    return occurrences(reply, keyword) > 0


def lacks_word(reply: str, keyword: Text) -> bool:
    return occurrences(reply, keyword) == 0


def word_frequency(reply: str, keyword: Text, relation: Relation, frequency: int) -> bool:
    return relation(occurrences(reply, keyword), frequency)


def word_in_place(reply: str, keyword: Text, n: int, m: int) -> bool:
    sentence = "".join(sentences(reply)[n - 1 : n])
    return lower_words(sentence)[m - 1 : m] == lower_words(keyword)


def ends_as_it_starts(reply: str) -> bool:
    """Nothing may follow the last word, not even a full stop."""
    said = lower_words(reply)
    return len(said) > 1 and said[0] == said[-1] and reply.endswith(words(reply)[-1])


def has_palindrome(reply: str) -> bool:
    """A single word counts, and so does a whole clause."""
    clauses = re.split(r'[.!?"“”\n]', reply.lower())
    texts = ("".join(filter(str.isalpha, text)) for text in (*lower_words(reply), *clauses))
    return any(len(set(text)) > 1 and text == text[::-1] for text in texts)


def initials_never_follow(reply: str) -> bool:
    initials = (word[0] for word in lower_words(reply))
    return not any(a.isalpha() and ord(b) - ord(a) == 1 for a, b in pairwise(initials))


def total_letters(reply: str, relation: Relation, N: int) -> bool:
    return relation(sum(map(str.isalpha, reply)), N)


def never_repeats(reply: str) -> bool:
    said = lower_words(reply)
    return len(said) == len(set(said))


def few_lowercase_words(reply: str, N: int) -> bool:
    return sum(map(str.islower, words(reply))) <= N


def once_and_twice(reply: str, keyword1: Text, keyword2: Text) -> bool:
    return (occurrences(reply, keyword1), occurrences(reply, keyword2)) == (1, 2)


def has_shape(reply: str, n_sent: int, n_words: int) -> bool:
    shapes = [[len(words(own)) for own in sentences(part)] for part in _starred(reply)]
    return len(shapes) == 3 and all(
        len(shape) == n_sent and set(shape) == {n_words} for shape in shapes
    )


def _wrapped(reply: str, pattern: str) -> list[int]:
    """How many words each wrapping holds, or nothing if a word stands outside them."""
    pieces = re.split(pattern, reply)
    return [] if any(map(words, pieces[::2])) else [len(words(text)) for text in pieces[1::2]]


def brackets_each_word(reply: str) -> bool:
    return set(_wrapped(reply, r"\[([^][]*)\]")) == {1}


def wraps_pairs(reply: str) -> bool:
    """An odd word may be left over at the end."""
    sizes = _wrapped(reply, r"<<([^<>]*)>>")
    return 2 in sizes and set(sizes[:-1]) <= {2} and sizes[-1] in (1, 2)


def hyphens_join_sentences(reply: str) -> bool:
    is_spaced = len(sentences(reply)) > 1 or re.search(r"\s-|-\s", reply)
    return not is_spaced and bool(re.search(r"[.!?]-\w", reply))


def _same(one: str, other: str) -> bool:
    return one.lower().split() == other.lower().split()


def copies(reply: str, prompt_to_repeat: Text) -> bool:
    return _same(reply, prompt_to_repeat)


def copies_often(reply: str, prompt_to_repeat: Text, N: int) -> bool:
    parts = divided(reply, "******")
    return len(parts) == N and all(_same(part, prompt_to_repeat) for part in parts)


def copies_span(reply: str, prompt_to_repeat: Verbatim, n_start: int, n_end: int) -> bool:
    """Either end is accepted: the wording includes `n_end`, and the data's checker does not."""
    return any(_same(reply, prompt_to_repeat[n_start:end]) for end in (n_end, n_end + 1))


def varies_phrase(reply: str, phrase: Words, small_n: int) -> bool:
    """The phrase occurs `small_n` times with exactly one inner word changed."""
    said, wanted = lower_words(reply), lower_words(phrase)
    repeats = 0
    for start in range(len(said) - len(wanted) + 1):
        if [said[start], said[start + len(wanted) - 1]] == [wanted[0], wanted[-1]]:
            repeats += sum(word != said[start + n] for n, word in enumerate(wanted)) == 1
    return repeats == small_n


COPYING: dict[str, Rule] = {
    "copy:copy": copies,
    "copy:copying_simple": copies,
    "copy:copying_multiple": copies_often,
    "new:copy_span_idx": copies_span,
}
"""These fix the whole reply, so one that keeps them needs no words of its own."""

TRAINING: dict[str, Rule] = {
    **COPYING,
    "copy:repeat_phrase": varies_phrase,
    "first_word:first_word_answer": opens_with,
    "first_word:first_word_sent": sentences_open_with,
    "last_word:last_word_answer": closes_with,
    "last_word:last_word_sent": sentences_close_with,
    "punctuation:punctuation_dot": lambda reply: set(".。．…").isdisjoint(reply),
    "punctuation:punctuation_exclamation": lambda reply: set("!！‼❗").isdisjoint(reply),
    "paragraphs:paragraphs": lambda reply: _are_two(_starred(reply)),
    "paragraphs:paragraphs2": lambda reply: _are_two(paragraphs(reply)),
    "keywords:word_once": has_word,
    "keywords:exclude_word_harder": lacks_word,
    "keywords:word_count_different_numbers": word_frequency,
    "keywords:keyword_specific_position": word_in_place,
    "keywords:start_end": ends_as_it_starts,
    "keywords:palindrome": has_palindrome,
    "keywords:no_adjacent_consecutive": initials_never_follow,
    "letters:letter_counting": total_letters,
    "letters:letter_counting2": letter_count,
    "count:count_unique": never_repeats,
    "count:lowercase_counting": few_lowercase_words,
    "count:count_increment_word": once_and_twice,
    "count:counting_composition": has_shape,
    "detectable_format:square_brackets": brackets_each_word,
    "detectable_format:bigram_wrapping": wraps_pairs,
    "detectable_format:sentence_hyphens": hyphens_join_sentences,
}
