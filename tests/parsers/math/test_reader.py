"""How text is read, as `text | the tree, shown`."""

import pytest

from markscheme.parsers.math.reader import read_math
from markscheme.parsers.math.show import show
from markscheme.parsers.math.tree import Text

READINGS = r"""
2^3^2 | 2^(3^2)
-x^2 | -(x^2)
\frac12x | (1/2)*x
x/2y | x/(2*y)
\sin 2x \cos x | sin(2*x)*cos(x)
\log_2 8 | log(8, 2)
3\frac14 | 13/4
0.1\overline{3} | 2/15
7,400 \text{ bolts} | 7400 bolts
(7,400) | (7, 400)
三百二十一 | 321
8 \text{ km per hour} | 8 hour^-1 kilometer
8 m | 8 meter (or else 8*m)
\frac12 m | (1/2)*m (or else (1/2) meter)
\text{Mean}: 4 | "mean" = 4
u = 1 \quad v = 2 | u = 1, v = 2
3^2,125 | 3^2, 125
\cos^2 150^\circ | cos(150 degree)^2
2.345.678 | 2345678
(2.345,6) | (2.345, 6)
\{2,14,196\} | {2, 14, 196}
[3., 4.] | [3, 4]
(a) (b + c) | a*(b + c)
(c) 7 | "part 3" = 7
12 \text{ книг} | 12 книг
12 Stühle | 12 stühle
12권 | 12 권
12 किताबें | 12 किताबें
12 ページ | 12 ページ
12 ħω | 12*ħ*ω
(12 \text{ gross}) \text{ kg} | 12 kilogram gross
2 \cdot (12 \text{ gross}) | (2*12) gross
\text{Their answer}: 4 | "their answer" = 4
\text{Final answer}: 4 | 4
"""
UNREADABLE = ["3 4", "3 +", r"3 \oplus 4", "(3, 4", r"3 \text{ or more}", "3{4}", r"\cancel{3}"]
UNREADABLE += ["3ŷ", "1. -3", "300~400", r"3 \text{ to the nearest guess}"]


@pytest.mark.parametrize(("text", "shown"), [x.split(" | ") for x in READINGS.strip().splitlines()])
def test_reading(text, shown):
    assert show(read_math(text)) == shown


@pytest.mark.parametrize("text", UNREADABLE)
def test_no_part_is_read_unless_all_is(text):
    assert isinstance(read_math(text), Text)
