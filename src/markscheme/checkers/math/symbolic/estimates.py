"""Check SymPy's limits, integrals and infinite sums numerically, since it gets some wrong.

Each is estimated twice, roughly and finely. Two estimates that agree with each other far better
than with SymPy contradict it. So a limit that is approached very slowly, such as that of x^0.001
at 0, is left undecided though SymPy is right.
"""

from __future__ import annotations

import cmath
from typing import Any

import mpmath
import sympy as sp

_DIGITS = 300  # enough for a tenth-order cancellation at 10^-30 from a limit's point
_MARGIN = 10
_NOISE = 1e-9


def is_contradicted(problem: Any, result: Any) -> bool:
    """Whether estimates show that `result` is not the value of a Limit, Integral or Sum."""
    body = problem.args[0]
    if problem.free_symbols or body.has(sp.Limit, sp.Integral, sp.Sum, sp.Product):
        return False
    if result.has(sp.Integral, sp.Sum):  # left undone, so SymPy has claimed nothing
        return False
    try:
        if isinstance(problem, sp.Limit):
            # The arctangent lets values that grow without bound converge too.
            rough, fine = (cmath.atan(_near_limit(problem, power)) for power in (5, 30))
            return _is_far(cmath.atan(complex(result)), rough, fine)
        if isinstance(problem, sp.Integral):
            rough, fine = (_quadrature(problem, degree) for degree in (3, 4))
        elif isinstance(problem, sp.Sum) and problem.limits[0][2] == sp.oo:
            rough, fine = (_partial_sum(problem, terms) for terms in (20, 60))
        else:
            return False
        # Two estimates that both miss a narrow peak are close only in that both are tiny.
        converged = _MARGIN * abs(fine - rough) + _NOISE < abs(fine)
        return converged and bool(result.is_finite) and _is_far(complex(result), rough, fine)
    except (TypeError, ValueError, ArithmeticError):  # some value is not a number
        return False


def _is_far(claimed: complex, rough: complex, fine: complex) -> bool:
    return abs(claimed - fine) > _MARGIN * abs(fine - rough) + _NOISE * (1 + abs(fine))


def _value_at(body: Any, variable: Any, point: Any) -> complex:
    # With a float, SymPy does not try to compute (10^30)! exactly.
    return complex(body.xreplace({variable: sp.N(point, _DIGITS)}))


def _near_limit(limit: Any, power: int) -> complex:
    """The body's value at 10^-power from a finite point, or at 10^power towards an infinite one."""
    body, variable, point, side = limit.args
    if point.is_infinite:
        return _value_at(body, variable, sp.sign(point) * 10**power)
    direction = -1 if str(side) == "-" else 1
    return _value_at(body, variable, point + sp.Rational(direction, 10**power))


def _quadrature(integral: Any, degree: int) -> complex:
    body, (variable, lower, upper) = integral.args
    # Gauss-Legendre samples neither the ends nor the midpoint, where singularities usually are.
    total = mpmath.quad(
        lambda x: _value_at(body, variable, x),
        [float(lower), float(upper)],
        method="gauss-legendre",
        maxdegree=degree,
    )
    return complex(total)


def _partial_sum(series: Any, terms: int) -> complex:
    body, (variable, first, _) = series.args
    return sum(_value_at(body, variable, int(first) + n) for n in range(terms))
