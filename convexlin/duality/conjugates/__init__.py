"""The table of conjugates. Each entry writes a weighted atom as the largest of affine functions of its arguments:

    λ·f(u) = max over θ of ⟨θ, u⟩ − λ·f*(θ/λ)

The weight ``λ ≥ 0`` is a constant for a term of the objective, and a multiplier for a constraint. A concave atom is
read as minus a convex one. An entry gives ``None`` where it does not apply, and CVXPY's reduction takes over.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from convexlin.duality.conjugates import exponentials, norms, powers
from convexlin.duality.conjugates.entries import Entry
from convexlin.duality.data import Data
from convexlin.duality.forms import Form

TABLE: dict[str, Callable[[Form, Any, Data], Entry]] = {
    "abs": norms.of_abs,
    "entr": exponentials.of_entr,
    "exp": exponentials.of_exp,
    "HuberAtom": powers.of_huber,
    "kl_div": exponentials.of_kl_div,
    "lambda_max": norms.of_lambda_max,
    "log": exponentials.of_log,
    "log1p": exponentials.of_log,
    "log_det": exponentials.of_log_det,
    "log_sum_exp": exponentials.of_log_sum_exp,
    "logistic": exponentials.of_logistic,
    "max": norms.of_max,
    "maximum": norms.of_maximum,
    "min": norms.of_max,
    "minimum": norms.of_maximum,
    "norm1": norms.of_abs,
    "norm_inf": norms.of_norm,
    "normNuc": norms.of_matrix_norm,
    "Pnorm": norms.of_norm,
    "Power": powers.of_power,
    "quad_over_lin": powers.of_quad_over_lin,
    "QuadForm": powers.of_quad_form,
    "rel_entr": exponentials.of_rel_entr,
    "sigma_max": norms.of_matrix_norm,
    "sum_largest": norms.of_sum_largest,
}
