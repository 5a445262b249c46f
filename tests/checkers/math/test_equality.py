"""The grading rules for equality, as tables of `gold | answer`."""

import pytest

from markscheme import verify_math

CORRECT = r"""
\frac{2}{5} | 4/10
\frac{2}{5} | 40\%
\frac{2}{5} | \text{two fifths}
\frac{2}{5} | \tfrac25
\frac{19}{4} | 4\frac{3}{4}
\frac{19}{4} | 4 3/4
\frac{5}{33} | 0.\overline{15}
\frac{1}{7} | 0.142857
12.43 | \frac{87}{7}
81500 | 81,500
81500 | 81{,}500
81500 | 8.15 \times 10^4
81500 | 8.15e4
3.5 | 3,5
-6 | −6
437 | 19 \times 23
2^{64} | 18446744073709551616
4^{300} | 8^{200}
5^{5^{5^{2}}} | 5^{5^{25}}
900000 | \frac{900000!}{899999!}
\sqrt{7 + 4\sqrt{3}} | 2 + √3
\sqrt[3]{-64} | -4
\ln 7 | \log 7
\log_2 9 | \frac{2\ln 3}{\ln 2}
\frac{3\pi}{4} | 3*pi/4
(2+i)^2 | 3 + 4i
\binom{9}{4} | 126
(y-4)(y+4) | y**2 - 16
x + 2 | \frac{x^2-4}{x-2}
\cos 2t | 1 - 2\sin^2 t
\binom{n+1}{2} | \frac{n^2+n}{2}
\frac{n(n+1)(2n+1)}{6} | \sum_{k=1}^{n} k^2
\lfloor x \rfloor | -\lceil -x \rceil
\tan x + C | \frac{\sin x}{\cos x} + 4 + C
g(x) = 5x | g(u) = 5u
8 | n = 8
8 | A = \frac{1}{2} \cdot 16 = 8
8 | \text{The total is } 8
\frac18 | \frac18 \text{ or } 0.125
\sqrt{7} | \sqrt{7} \approx 2.646
2x - y = 6 | y = 2x - 6
45 | 45\%
45 | \$45
45 | 45 \text{ kg}
3 \text{ km} | 3000 \text{ m}
36 \text{ km/h} | 10 \text{ m/s}
100^\circ C | 373.15 \text{ K}
\frac{\pi}{4} | 45^\circ
90 \text{ minutes} | 1 \text{ hour } 30 \text{ minutes}
\text{3:20 p.m.} | 15:20
6:10 | 3 \text{ to } 5
1101_2 | 1101
4, 5, 9 | \{9, 4, 5\}
1 \pm \sqrt{6} | 1 - \sqrt6, 1 + \sqrt6
(3, 8) | x = 3, y = 8
[2, 6) | 2 \le x < 6
[2, 6) | \{t \mid 6 > t \geq 2\}
[0, 3] \cup [3, 5] | [0, 5]
x \ne 4 | (-\infty, 4) \cup (4, \infty)
\emptyset | \text{no real solutions}
\begin{pmatrix} 2 & 4 \\ 6 & 8 \end{pmatrix} | 2\begin{bmatrix} 1 & 2 \\ 3 & 4 \end{bmatrix}
\begin{pmatrix} 1 \\ 7 \end{pmatrix} | \langle 1, 7 \rangle
\begin{cases}1&x>0\\3&x\le0\end{cases} | \begin{cases}3&x\le0\\1&\text{else}\end{cases}
\frac{\pi}{3} + k\pi | \frac{4\pi}{3} + n\pi, n \in \mathbb{Z}
x \equiv 2 \pmod 5 | x \equiv 7 \pmod{5}
2x \text{ for } x > 1 | x + x \text{ for } 1 < x
\text{Yes} | \text{True}
\text{Friday} | friday
①③ | ③①
\frac{5}{8} | \frac58 \approx 62.5\%
\frac{5}{8} | 5/8 (62.5\%)
\frac{5}{8} | 八分之五
\frac{5}{6} | 0.8(3)
\frac{5}{6} | 0.8\overline3
300\pi | 300\pi \approx 942.0
2500000 | \text{two and a half million}
2500000 | 2_500_000
2.71 | 2.71 \text{ (to 2 d.p.)}
7.1 \times 10^{8} | 7.1 x 10^8
3.2 \text{ m/s}^2 | 3.2 \frac{m}{s^2}
3.2 \text{ m/s}^2 | 3.2\,{\rm ms^{-2}}
3.2 \text{ m/s}^2 | \SI{320}{cm/s^2}
7\sqrt{3} \text{ cm} | \sqrt{147} cm
0.4 \text{ M} | [\text{Cl}^-] = 400 \text{ mM}
-92 \text{ kJ/mol} | \Delta H^\circ = -92000 \text{ J mol}^{-1}
0.9 \text{ J/(g °C)} | 900 \text{ J/(kg K)}
2 \text{ atm} | 1520 \text{ mm Hg}
6 \text{ J} | 6 \text{ N-m}
4700 \, \Omega | 4.7 kΩ
\frac{5}{2} k_B T | 2.5k_BT
640 | 640 \text{ photons/cm}^2
3 \text{ mol} | 3 \text{ mol H}_2\text{O}
6 \text{ N} | 6 \text{ N (repulsive)}
6 \text{ N} | 6 \text{ N to the left}
x \ne \pm 3 | x \ne 3, x \ne -3
0.3 | P(A \mid B) = 0.3
14 | \det(M) = 14
\binom{3n}{n} | C_{3n}^{n}
\binom{3n}{n} | {}^{3n}C_n
b_n = 3n | {b}_{n} = 3 \cdot n
6, 11 | p \in \{11, 6\}
6, 11 | \text{(a) } 6, \text{(b) } 11
6, 11 | x = 6 \quad x = 11
(3, 8) | (y, x) = (8, 3)
n > 4 | \text{for all } 4 < n
x \ne 6 | \{x \in \mathbb{R} : x \neq 6\}
\frac{\pi}{5} + k\pi | \{\frac{\pi}{5} + n\pi \mid n \in \mathbb{Z}\}
\begin{pmatrix} 1 \\ 7 \end{pmatrix} | (1, 7)^\top
2 - 5i | 2 - 5j
\infty | \text{infinitely many}
\text{12:00 p.m.} | \text{noon}
\frac{37}{2} | \frac{37}{2} \approx 18
18 | 18.4 \approx 18
2.65 | \sqrt{7} \approx 2.65
\frac{5}{7} | \frac57 \text{ or } 0.7
p - q = 9 - 4 = 5 | 5
p - q = 5 | p - q = 9 - 4 = 5
\binom{n}{70} | \frac{n!}{70!(n-70)!}
\binom{n}{k} | \frac{n!}{k!(n-k)!}
n(n-1)(n-2) | \frac{n!}{(n-3)!}
3^n (n+2) | 3^n \frac{n^2-4}{n-2}
\binom{n+1}{6} | \sum_{k=0}^{n} \binom{k}{5}
300\sqrt{x} e^x | e^x \sqrt{90000x}
\begin{cases}1&x<\pi\\3&x\ge\pi\end{cases} | \begin{cases}3&\pi\le x\\1&\text{else}\end{cases}
58 | ๕๘
6.5 | ٦٫٥
760000 | ₹7,60,000
5812345 | 58,12,345
8642.5 | 8.642,5
8642.5 | 8 642,50
8642.5 | 8'642.50
0.375 | 0{,}375
-4./9 | -\frac49
3.e-2 | 0.03
7 | \log_2 128
100 | \int_0^1 200t \, dt
t < 9 | T = (-\infty, 9)
[3, \infty) | \text{Domain}: x \ge 3
4 \text{ kg} | \text{(c) } 4 \text{ kg}
F = 2ma | (b) \; F = 2am
x > 6 | \text{Part (ii): } (6, \infty)
40 \, \mu F | 0.04 \text{ mF}
4200 \, \overset{\circ}{A} | 420 \text{ nm}
\frac{h}{\pi} | 2\hbar
73 g | 73 g NaOH
3q | V_B - V_A = 3q
\frac12 | \langle x^2 \rangle = 0.5
6y | \frac{\partial f}{\partial x} = 6y
\begin{pmatrix} 5 \\ 8 \end{pmatrix} | \begin{pmatrix} 5 \\\\ 8 \end{pmatrix}
(s, t) = (5, 1) | (t, s) = (1, 5)
(w, l) = (5, 1) | l = 1, w = 5
(s, t) = (5, 1), (6, 2) | (t, s) = (2, 6), (1, 5)
"""

INCORRECT = r"""
\frac{5}{6} | 0.85
730000 | 730001
3^{-80} | 3^{-81}
e^{-90} | 0
\sqrt{3} | \sqrt{3} + 10^{-70}
5^{300} | 5^{300} + 1
\infty | 10^{500}
7 | \frac{7}{0}
M - m | m - M
b_{n+1} | b_n + 1
\sin 3x | 3\sin x
(3n)! | 3n!
\binom{n}{k} | \binom{n}{k+1}
\lfloor n/5 \rfloor | \lceil n/5 \rceil
|x - 700| | |x + 700|
8 | x + 3y = 8
8 | x < 8
8 | 8 \text{ or } 9
8 | 7 = 8
8 | \pm 8
8 | 8\sqrt{2}
8 | 8!
31 \text{ mm} | 31 \text{ m}
31 \text{ m}^2 | 31 \text{ m}^3
50 \text{ dollars} | 50 \text{ cents}
\text{3:20 p.m.} | \text{3:20 a.m.}
3:5 | 5:3
425_8 | 425_{10}
(3, 8) | (8, 3)
p = 3, q = 8 | p = 8, q = 3
4, 5, 9 | 4, 5
[2, 6) | [2, 6]
(0, 3) \cup (3, 5) | (0, 5)
2x - y = 6 | 2x + y = 6
x \equiv 2 \pmod 5 | x \equiv 2 \pmod 6
\begin{pmatrix} 1 & 2 \\ 3 & 4 \end{pmatrix} | \begin{pmatrix} 1 & 3 \\ 2 & 4 \end{pmatrix}
\text{Yes} | \text{No}
\text{Friday} | \text{Monday}
8 | x = 9 = y = 8
8 | x = 7 \quad x = 8
6.25 | 6.24 \approx 6.25 \approx 6.26
6.25 | 6.25 = 6.26
x = 8 | 3x = 5 + 3 = 8
x \ne \pm 3 | x \ne \pm 4
4 \pmod{11} | 4 \pmod{13}
900000000000000001 | 900000000000000002.0
\lfloor n/4 \rfloor | \lfloor n/4 \rfloor + \lfloor n/7000 \rfloor
(3, 8) | x = 3, x = 8
(3, 8) | (y, x) = (3, 8)
50 \text{ Hz} | 50 \text{ rad/s}
p - q = 9 - 4 = 5 | pq = 5
pq = 5 | p - q = 9 - 4 = 5
\binom{n}{70} | 0
\binom{n}{9000} | 3\binom{n}{9000}
\binom{n}{60k} | 0
\binom{n}{400}\binom{m}{600} | 0
\frac{1+(-1)^n}{2} | \frac{2}{1+(-1)^n}
1 | \frac{n \bmod 11}{n \bmod 11}
\begin{cases}1&3x<900\\3&\text{else}\end{cases} | \begin{cases}1&3x<903\\3&\text{else}\end{cases}
\begin{cases}1&x^2<49\\3&\text{else}\end{cases} | \begin{cases}1&x^2\le49\\3&\text{else}\end{cases}
\begin{cases}1&x<y\\3&\text{else}\end{cases} | \begin{cases}1&x\le y\\3&\text{else}\end{cases}
\begin{cases}1&x<\pi\\3&\text{else}\end{cases} | \begin{cases}1&x\le\pi\\3&\text{else}\end{cases}
(0,4] | (0,5]
3.5 | (3,5)
375 | 0{,}375
(2, 14, 196) | (2,14,197)
24 | 24.4
17.5 | 10
t < 9 | T = (-\infty, 9]
(s, t) = (5, 1) | (t, s) = (5, 1)
(s, t) = (5, 1), (6, 2) | (t, s) = (1, 5), (6, 2)
"""

UNDECIDED = r"""
\frac{1}{7} | 0.143
5.21 | 5.22
a = 4 | b = 4
3h | 3H
y | \sqrt{y^2}
x^3 + C | x^3
3, 3, 4 | 3, 4
2x \text{ for } x > 1 | 2x
8 | 8 \text{ or maybe more}
8 | \text{not } 8
8 | 8 \oplus 1
8 | 8 \text{ ninths}
8 | 8 \text{ dozens}
8 | 8\text{左右}
8 | \text{Rejected}: 8
8 | 8{-1}
x > 0, y > 4 | x > 0 \text{ or } y > 4
u = v = 8 | u = w = 8
(1, 5, 9) | [1, 5, 9)
g(\frac13) = 0 | g(\frac23) = 0
8 \text{ N up} | 8 \text{ N (down)}
x - 3 | \max(x - 3, -10^8)
8 \text{ MeV} | 8 \text{ MeV}/c^2
0.7 | 0.7 \text{ repeating}
6.25 | 6.25 \text{ or } 6.26
(n-3)\pi | n\pi
p = 3, q = 8 | p = 3 \text{ or } q = 8
x > 0 \text{ and } y > 4 | x > 0 \text{ or } y > 4
(-6, 6) | |x| < 6
3 \text{ km} | 15 \text{ furlongs}
\text{Yes} | \text{Yes, although probably not}
18 | \frac{37}{2} \approx 18
18.4 | 18.4 \approx 18
2.6 | \sqrt{7} \approx 2.6
0.7 | \frac57 \text{ or } 0.7
3.75 | \frac{3749}{1000}
3.75 | \frac{3749}{1000} = 3.75
3^n | 3^n + \binom{n}{10^{10}}
\begin{cases}1&x>5\\3&x\le5\end{cases} | \begin{cases}1&x>5\\3&x\le6\end{cases}
5^{2250} | 5^2 250
8.4 | 8
84 | 84.3
3456.7 | 3500
40 | 40 ppm
6 \text{ g} | 6 \text{ g C}
18^\circ C | 18 \text{ degrees}
2 \text{ years} | 730 \text{ days}
(a) \ 4 | (b) \ 4
t < 9 | y = (-\infty, 9)
1 < x < 4 | (x, y) = (1, 4)
(5, 1) | (t, s) = (1, 5)
\text{The first player wins} | \text{Whoever starts can force a win}
"""


def cases(table, status):
    return [(*line.split(" | "), status) for line in table.strip().splitlines()]


@pytest.mark.parametrize(
    ("gold", "answer", "status"),
    cases(CORRECT, "correct") + cases(INCORRECT, "incorrect") + cases(UNDECIDED, "undecided"),
)
def test_status(gold, answer, status):
    verdict = verify_math(rf"So $\boxed{{{answer}}}$.", gold=gold)
    assert verdict.status == status, verdict.reason


@pytest.mark.parametrize(
    ("gold", "answer", "status"),
    [
        ("437", r"19 \times 23", "incorrect"),
        ("437", r"\frac{874}{2}", "incorrect"),
        ("55", r"\sum_{k=1}^{10} k", "incorrect"),
        ("2", r"\int_0^2 x \, dx", "incorrect"),
        ("0.4", r"\frac{0.1}{0.25}", "incorrect"),
        ("x = 437", "2x = 874", "incorrect"),
        (r"60^\circ", r"\arccos \frac12", "incorrect"),
        (r"60^\circ", r"\frac{\pi}{3}", "correct"),
        ("437", r"19 \times 23 = 437", "correct"),
        ("437", "437.0", "correct"),
        ("18", r"\frac{37}{2} \approx 18", "undecided"),
        ("4.67", r"2 \cdot \frac73 \approx 4.67", "correct"),
        ("0.4", r"\frac{2}{5}", "correct"),
        (r"2\sqrt{2}", r"\sqrt{8}", "correct"),
    ],
)
def test_strict_needs_the_arithmetic_done(gold, answer, status):
    assert verify_math(rf"\boxed{{{answer}}}", gold=gold, strict=True).status == status


@pytest.mark.parametrize(("rel_tol", "status"), [(0.01, "correct"), (0.0001, "incorrect")])
def test_rel_tol_decides_near_decimals(rel_tol, status):
    assert verify_math("5.22", gold="5.21", rel_tol=rel_tol).status == status


def test_a_long_list_of_formulas_in_another_order_is_within_the_limits():
    gold = ", ".join(f"(x+{n})^2" for n in range(1, 181))
    answer = ", ".join(f"x^2+{2 * n}x+{n * n}" for n in range(180, 0, -1))
    assert verify_math(rf"\boxed{{{answer}}}", gold=gold)


def test_rel_tol_leaves_exact_values_exact():
    assert verify_math("730001", gold="730000", rel_tol=0.01).status == "incorrect"
