"""The tables that say what each command, sign and word means to the tokenizer."""

from __future__ import annotations


def spellings(table: dict[str, str]) -> dict[str, str]:
    """Turn {meaning: "space separated spellings"} into {spelling: meaning}."""
    return {spelling: meaning for meaning, forms in table.items() for spelling in forms.split()}


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


SIGNS = spellings(
    {
        "+": "+",
        "-": "-",
        "pm": r"\pm ± +/-",
        "mp": r"\mp ∓",
        "*": r"* \* \cdot \ast \cdotp \bullet",
        "times": r"\times ×",
        "/": "/",
        "div": r"\div ÷",
        "^": "^ **",
        "_": "_",
        "!": "!",
        "'": r"' \prime",
        "%": r"% \% \percent",
        "°": r"° \degree \textdegree \circ",
        "=": r"= == := \coloneqq",
        "≈": r"≈ ≃ \approx \simeq \doteq \approxeq \thickapprox",
        "≡": r"≡ \equiv",
        "≠": r"≠ != \ne \neq",
        "<": r"< \lt \textless",
        ">": r"> \gt \textgreater",
        "≤": r"≤ ⩽ ≦ <= \le \leq \leqslant \leqq",
        "≥": r"≥ ⩾ ≧ >= \ge \geq \geqslant \geqq",
        "∈": r"∈ \in",
        "∉": r"∉ \notin",
        "⊆": r"⊆ \subseteq",
        "⊂": r"⊂ \subset",
        "⊊": r"⊊ ⫋ \subsetneq \subsetneqq",
        "→": r"→ -> \to \rightarrow",
        "union": r"∪ \cup \bigcup",
        "intersect": r"∩ \cap",
        "minus": r"∖ \setminus \backslash \smallsetminus",
        "empty": r"∅ \emptyset \varnothing",
        "or": r"∨ \lor \vee",
        "and": r"∧ \land \wedge \&",
        ",": ", ;",
        ":": r": \colon",
        "(": "(",
        ")": ")",
        "[": r"[ \lbrack",
        "]": r"] \rbrack",
        "{": "{",
        "}": "}",
        "set{": r"\{ \lbrace",
        "set}": r"\} \rbrace",
        "⟨": r"⟨ 〈 \langle",
        "⟩": r"⟩ 〉 \rangle",
        "⌊": r"⌊ \lfloor",
        "⌋": r"⌋ \rfloor",
        "⌈": r"⌈ \lceil",
        "⌉": r"⌉ \rceil",
        "|": r"| \vert \lvert \rvert \mid",
        "&": "&",
        "row": r"\\ \cr",
        "↦": r"↦ \mapsto",
        "frac": r"\frac \dfrac \tfrac \cfrac \nicefrac \sfrac",
        "over": r"\over",
        "binom": r"\binom \dbinom \tbinom",
        "choose": r"\choose",
        "sqrt": r"√ \sqrt \surd",
        "sum": r"∑ \sum",
        "product": r"∏ \prod",
        "integral": r"∫ \int",
        "limit": r"\lim",
        "mod": r"\mod \bmod",
        "pmod": r"\pmod",
        "forall": r"∀ \forall",
        "bar": r"\overline \bar",
        "vec": r"\vec \overrightarrow \hat \widehat",
        "dot": r"\dot",
        "figure": r"∠ △ \angle \measuredangle \triangle",
    }
)

CURRENCIES = spellings(
    {
        "dollar": r"\$ \textdollar",
        "euro": r"€ \euro \texteuro",
        "sterling": r"£ \pounds \textsterling",
        "yuan": r"¥ ￥ \yen",
        "rupee": "₹",
    }
)

_GREEK = (
    "alpha α, beta β, gamma γ, delta δ, epsilon ε, zeta ζ, eta η, theta θ, iota ι, kappa κ, "
    "lambda λ, mu μ, nu ν, xi ξ, pi π, rho ρ, sigma σ, tau τ, phi φ, chi χ, psi ψ, omega ω, "
    "Gamma Γ, Delta Δ, Theta Θ, Lambda Λ, Sigma Σ, Phi Φ, Psi Ψ, Omega Ω, varepsilon ε, "
    "vartheta θ, varphi φ, varrho ρ, ell l, hbar ħ, aleph ℵ, imath i, jmath j, infty ∞, AA Å"
)
_LETTER_NAMES = dict(pair.split() for pair in _GREEK.split(", "))
SYMBOLS = {
    **{"\\" + name: letter for name, letter in _LETTER_NAMES.items()},
    **{letter: letter for letter in _LETTER_NAMES.values()},
    **spellings({"…": r"… ⋯ ... \ldots \cdots \dots \dotsc \dotsb", "φ": "ϕ", "ε": "ϵ"}),
    **spellings({"μ": r"\upmu \textmu \micro", "Ω": r"\ohm \textohm \Upomega"}),
    **spellings({"Å": r"\angstrom", "ħ": r"\hslash", "l": "ℓ"}),
    **spellings({"T": r"\top \intercal", "⊙": r"⊙ \odot", "⊖": r"⊖ \ominus"}),
    **spellings({"ℝ": r"ℝ \R", "ℤ": r"ℤ \Z", "ℕ": r"ℕ \N", "ℚ": r"ℚ \Q", "ℂ": "ℂ"}),
}
SYMBOL_WORDS = {
    **{name: letter for name, letter in _LETTER_NAMES.items() if len(name) > 3},
    **spellings({"π": "pi Pi PI", "∞": "infinity Infinity inf infty oo", "φ": "phi", "ρ": "rho"}),
}
NUMBER_SETS = dict(zip("RZNQC", "ℝℤℕℚℂ", strict=True))

TRIGONOMETRIC = words("sin cos tan cot sec csc sinh cosh tanh coth sech csch")
FUNCTIONS = spellings(
    {
        **{name: name for name in TRIGONOMETRIC},
        **{f"a{name}": f"a{name} arc{name} ar{name}" for name in TRIGONOMETRIC},
        **{name: name for name in words("exp ln log lg sqrt cbrt max min gcd lcm floor cis")},
        "tan": "tan tg",
        "cot": "cot ctg",
        "atan": "atan arctan artan arctg",
        "div": "Fraction Rational",
        "csc": "csc cosec",
        "abs": "abs Abs",
        "ceil": "ceil ceiling",
        "factorial": "factorial",
        "binom": "binomial comb",
        "sign": "sgn",
    }
)
del FUNCTIONS["arsec"], FUNCTIONS["arsin"]

KEYWORDS = spellings(
    {
        "or": "or 或 或者",
        "and": "and 和 且 与",
        "mod": "mod modulo",
        "%": "percent pct",
        "°": "degree degrees deg 度",
        "≈": "approximately approx about roughly around 约 约为",
        "=": "equals",
    }
)

TEXT_STYLES = words(
    r"\text \textrm \textnormal \textit \textbf \textsf \texttt \textup \mbox \emph "
    r"\mathrm \textsc \operatorname \unit \si \hbox \ce"
)
BOLD_STYLES = words(r"\mathbf \boldsymbol \bm \pmb")
PLAIN_STYLES = words(r"\mathit \mathsf \mathtt \mathcal \mathscr \underline \boxed \fbox \num")

SPACES = words(r"\, \; \: \> ~ \enspace \thinspace \space \quad \qquad \hfill") | {"\\ ", "\\\n"}
IGNORED = words(
    r"$ \( \) \[ \] \! \left \right \middle \big \Big \bigg \Bigg \bigl \bigr \Bigl \Bigr \biggl "
    r"\biggr \Biggl \Biggr \displaystyle \textstyle \scriptstyle \limits \nolimits \bf \it "
    r"\large \Large \small \allowbreak \hline \blacksquare \qed `"
)

SHORT_WORDS = words(
    "all an any are at but can day did end few for had has her his how if in is it its may new no "
    "non nor not odd of off old on one out per red she six ten the to too two was way we who "
    "yes you so"
)
"""Words too short to tell from a product of letters by their shape."""
