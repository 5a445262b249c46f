"""Fuzz verify_math with atheris. An exception or a slow input is printed, once for each place.

pip install atheris
python benchmarks/fuzz_math.py -max_total_time=300
"""

import sys
import time
import traceback

import atheris

with atheris.instrument_imports(include=["markscheme"]):
    from markscheme import verify_math
    from markscheme.checkers.math import symbolic
    from markscheme.parsers.math import vocabulary

SLOW_SECONDS = 1.0
FRAMES = ["{}", r"\boxed{{{}}}", "The answer is {}", "<answer>{}</answer>", r"\boxed{{7}} {}"]
FORMS = r"""
0 1 2 3 7 10 12 100 0.5 3.14 1,000 1e9 99999 x y n k e i a C A B f(x) x^2 2^n ^{ _{ \frac{ }{
\sqrt{ \text{ \boxed{ \sin \log \ln \exp \max \gcd \pi \infty \dots \mathbb{R} \mathbb{Z} \theta
. $ \begin{pmatrix} \end{pmatrix} \begin{cases} \end{cases} \sum_{k=1}^{ \lim_{x\to \int_0^1 dx
cm m/s kg K hours minutes °C \$ pm 4:30 _2 or and not is the for if all integer otherwise two
half million yes no answer: #### (A) (1,2) [0,1) \{1,2\} x= ½ ² 答案 十
"""
PIECES = [*FORMS.split(), *vocabulary.SIGNS, *"(){}+-/=,^ \n" * 4]

reported = set()


def text_from(data: bytes) -> str:
    """Bytes pick whole pieces of notation, so that most inputs get past the tokenizer."""
    return "".join(PIECES[byte % len(PIECES)] for byte in data)


def report(place: object, *details: object) -> None:
    if place not in reported:
        reported.add(place)
        print("FOUND", *details, flush=True)


def check(data: bytes) -> None:
    if len(data) < 3:
        return
    flags, gold_length, body = data[0], data[1] % 12, data[2:]
    gold, rest = text_from(body[:gold_length]), body[gold_length:]
    text = rest.decode(errors="ignore") if flags & 0xC0 == 0xC0 else text_from(rest)
    response = FRAMES[(flags >> 1) % len(FRAMES)].format(text)
    start = time.process_time()
    try:
        verify_math(response, gold=gold, strict=bool(flags & 1))
    except Exception as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        place = f"{frame.filename}:{frame.lineno}"
        report(place, place, repr(error), repr(gold), repr(response))
    if time.process_time() - start > SLOW_SECONDS:
        report(response, "slow", repr(gold), repr(response))


if __name__ == "__main__":
    symbolic.closed_form = lambda _: None  # the worker bounds itself, and would take all the time
    atheris.Setup([sys.argv[0], "-max_len=48", *sys.argv[1:]], check)
    atheris.Fuzz()
