"""LaTeX in model text, as trees from which the page builds MathML. No markup is ever made.

The converter accepts nearly anything, and silently drops or misdraws much of it. So it is given
only what is listed here, and every other formula is shown as its source.
"""

from __future__ import annotations

import html
import re
from collections.abc import Iterator
from itertools import accumulate, pairwise
from typing import Any, TypeAlias
from xml.etree.ElementTree import Element

from latex2mathml.converter import convert_to_element

Formula: TypeAlias = tuple[int, int, str]
"""Where it starts and ends in a text, and what stands between its delimiters."""
Tree: TypeAlias = list[Any]
"""[tag, attributes, *children], where a child is a string or another tree."""

_COMMANDS = frozenset(
    r"""frac dfrac tfrac binom dbinom sqrt boxed left right displaystyle overline overrightarrow
    bar hat vec mathrm mathbf operatorname quad qquad , ; : { } $ % # |
    alpha beta gamma delta epsilon varepsilon zeta eta theta kappa lambda mu nu xi pi rho sigma tau
    phi varphi chi psi omega Gamma Delta Theta Lambda Pi Sigma Phi Psi Omega ell
    sin cos tan cot sec csc arcsin arccos arctan sinh cosh tanh log ln exp det gcd max min lim
    sum prod int partial nabla infty cdot times div pm mp circ bmod pmod
    le leq ge geq ne neq approx equiv sim cong propto mid perp parallel angle triangle
    in notin subset subseteq cup cap emptyset forall exists neg land lor wedge vee
    to rightarrow leftarrow Rightarrow Leftrightarrow implies iff mapsto
    dots ldots cdots vdots ddots lfloor rfloor lceil rceil langle rangle""".split()  # noqa: SIM905
) | {" "}
_TABLE = r"matrix|pmatrix|bmatrix|vmatrix|cases|align\*"
_MAX_DEPTH = 40

_DELIMITED = re.compile(
    r"```.*?(?:```|\Z)|`[^`\n]{1,300}`"  # code, in which $ and \( mean other things
    r"|\$\$([^$]{1,600})\$\$|(?<!\\)\\\[(.{1,600}?)\\\]|\\\((.{1,300}?)\\\)"
    r"|(?<!\\)\$(?!\s)((?:\\.|[^$\\\n]){1,300})(?<!\s)\$(?!\d)"
    r"|(\\boxed\{(?:[^{}]|\{(?:[^{}]|\{[^{}]{0,99}\}){0,99}\}){1,200}\})"
    r"|(\\begin\{align\*?\}.{1,600}?\\end\{align\*?\})",
    re.DOTALL,
)
_RESPELLED = {
    re.compile(r"\{align(?:ed)?\}"): "{align*}",  # the converter numbers one and garbles the other
    re.compile(r"(?<=\d)(?:\{,\}|,\\! ?)(?=\d)"): r"\\text{,}",
}
_SAFE_WHOLE = re.compile(r"\\text(?:bf|rm)?\s*\{[^{}\\$&]*\}|\\math(?:bb|cal)\{[A-Z]\}")
_ROWS = re.compile(rf"\\begin\{{({_TABLE})\}}(.*?)\\end\{{\1\}}", re.DOTALL)
_COMMAND = re.compile(r"\\([a-zA-Z]+|.|$)", re.DOTALL)
_MISREAD = re.compile(
    r"""[%\#$&]
      | [\^_]\s*(?:[-+(.\[]|\d\.?\d|[a-zA-Z]{2})  # TeX raises one character, and more were meant
      | (?<![\^_])\d\s+\d  # TeX drops spaces, which would join two numbers
      | [a-zA-Z]{2}\s+[a-zA-Z\d] | [a-zA-Z\d]\s+[a-zA-Z]{3}  # or words""",
    re.VERBOSE,
)
_UNBRACED = re.compile(
    r"""\\(?:sqrt|overline|bar|hat|vec|boxed|pmod
          | (?:[dtc]?frac|binom)\s*(?:\{(?:[^{}]|\{[^{}]*\})*\}|\\[a-zA-Z]+|[a-zA-Z]))\s*[\d.]{2}
      | \\\\\s*\[""",
    re.VERBOSE,
)

_ARITY = {"mfrac": 2, "mroot": 2, "msub": 2, "msup": 2, "munder": 2, "mover": 2}
_ARITY |= {"msubsup": 3, "munderover": 3}
_TAGS = {"math", "mrow", "mi", "mn", "mo", "mtext", "mspace", "msqrt", "mstyle", "menclose"}
_TAGS |= {"mtable", "mtr", "mtd", *_ARITY}
_ATTRIBUTES = ("stretchy", "linethickness", "mathvariant", "accent", "width", "columnalign")
_CLOSERS = (")", "]", "}", "|", "!")


def delimited(text: str) -> Iterator[Formula]:
    for match in _DELIMITED.finditer(text):
        if match.lastindex:
            yield match.start(), match.end(), match[match.lastindex]


def is_bare_formula(text: str) -> bool:
    """A gold or an answer may be LaTeX with no delimiters."""
    is_latex = re.search(r"[\\^]|\{,\}", text) and not re.search(r"(?<!\\)\$|\\[(\[]", text)
    return bool(is_latex) and len(text) < 300


def typeset(latex: str) -> Tree | None:
    """The formula as a tree, or None unless typesetting is known to keep its meaning."""
    for pattern, spelling in _RESPELLED.items():
        latex = pattern.sub(spelling, latex)
    if not _is_allowed(latex):
        return None
    try:
        return _tree(convert_to_element(latex))
    except Exception:  # the converter has many ways to refuse
        return None


def _is_allowed(latex: str) -> bool:
    if _UNBRACED.search(latex):
        return False
    rest = _SAFE_WHOLE.sub("{}", latex)
    rest = _ROWS.sub(lambda table: re.sub(r"\\\\|&", "{}", table[2]), rest)
    if not _COMMANDS.issuperset(_COMMAND.findall(rest)):
        return False
    rest = _COMMAND.sub("@", rest)
    depths = [0, *accumulate(1 if brace == "{" else -1 for brace in re.findall("[{}]", rest))]
    return min(depths) == depths[-1] == 0 and not _MISREAD.search(rest)


def _tree(element: Element, depth: int = 0) -> Tree:
    tag, text = element.tag, html.unescape(element.text or "")
    if depth > _MAX_DEPTH or tag not in _TAGS or len(element) != _ARITY.get(tag, len(element)):
        raise ValueError("a browser would not draw this")
    if "\\" in text:
        raise ValueError("a command was left as it stood")
    attributes = {name: element.get(name) for name in _ATTRIBUTES if name in element.attrib}
    children = [_tree(child, depth + 1) for child in element]
    if tag in ("msup", "msub", "msubsup") and _looks_like_several(children[0]):
        raise ValueError("only braces, which are not drawn, show what the script belongs to")
    if tag not in _ARITY and any(a[0] == b[0] == "mn" for a, b in pairwise(children)):
        raise ValueError("only braces, which are not drawn, keep two numbers apart")
    if tag == "msup" and children[1][-1] in ("′", "″"):  # these are drawn high already
        tag = "mrow"
    # Without a font for mathematics the bar would cover one digit of 0.(36), so CSS draws it.
    if tag == "mover" and children[1][-1] in ("―", "¯"):
        return ["mrow", {"class": "overline"}, children[0]]
    if tag == "mrow" and len(children) == 1:
        return children[0]
    # Browsers space a sign, a point and infinity as if they stood between two operands.
    for before, child in pairwise(children):
        if before[0] == "mo" and before[-1] not in _CLOSERS and child[-1] == "−":
            child[1]["form"] = "prefix"
    if text in ("∞", "."):
        tag = "mi"
    if tag == "mi" and text[1:].isalpha():
        attributes["class"] = "function"
    return [tag, attributes, text, *children] if text else [tag, attributes, *children]


def _looks_like_several(base: Tree) -> bool:
    """`{2^3}^4` would read as `2^{3^4}`, and `{2x}^2` as `2x^2`."""
    if base[0] != "mrow" or "class" in base[1]:
        return base[0] in ("msup", "msubsup")
    parts = base[2:]
    if all(part[0] == "mi" and "mathvariant" in part[1] for part in parts):  # a word, or nothing
        return False
    first, *inner, last = parts
    if first[0] != "mo" or last[0] != "mo":
        return True
    if first[1].get("stretchy") == "true":  # \left and \right
        return False
    return first[-1] not in ("(", "[") or any(part[-1] in (")", "]") for part in inner)
