"""What is certainly wrong with an answer, whatever led to it."""

from __future__ import annotations

import numpy as np

from convexlin.linalg import largest
from convexlin.model import Problem
from convexlin.teaching.inputs import caps, is_margin_model, signs
from convexlin.teaching.marking.answers import Answer, Part


def broken_constraints(problem: Problem, answer: Answer) -> dict[str, str]:
    """The constraints that an answer visibly breaks. These say what to look at, without giving the answer away."""
    if not is_margin_model(problem):
        return {}
    y, found = signs(problem), {}
    if "alpha" in answer:
        alpha, leeway = answer["alpha"].value, answer["alpha"].leeway + 1e-6 * largest(answer["alpha"].value)
        excess = alpha - leeway - problem.scatter(caps(problem))
        if (alpha + leeway).min() < 0:
            found["lower"] = f"α is negative at row {alpha.argmin()}."
        if excess.max() > 0:
            found["upper"] = f"α exceeds its upper bound at row {excess.argmax()}."
        if problem.intercept and problem.constraints is None and abs(y @ alpha) > leeway.sum():
            found["balance"] = f"Σαᵢyᵢ is {y @ alpha:.4g}, and must be 0."
    if problem.loss.hard and "w" in answer and ("b" in answer or not problem.intercept):
        w, b = answer["w"], answer.get("b") or Part(np.zeros(()), np.zeros(()))
        margin = y * (problem.X @ w.value + b.value)
        leeway = abs(problem.X) @ w.leeway + b.leeway
        if (margin + leeway).min() < 1 - 1e-6:
            found["margin"] = f"Row {margin.argmin()} has y·f = {margin.min():.4g}, and every row needs at least 1."
            if margin.min() > 0:
                found["margin"] += " The classes are separated, so scaling up w and b would meet that."
        elif problem.penalty and problem.constraints is None and (margin - leeway).min() > 1.01:
            found["loose"] = "Every row has y·f > 1, so w and b can be scaled down. The nearest rows must have y·f = 1."
    return found
