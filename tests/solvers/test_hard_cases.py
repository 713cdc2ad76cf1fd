"""Tiny problems with known answers, each of which defeats a naive method."""

import json
from pathlib import Path

import numpy as np
import pytest
from models import ROUTES
from numpy.testing import assert_allclose

import convexlin as cl

CASES = json.loads((Path(__file__).parents[1] / "hard_cases.json").read_text())


def problem_of(case):
    options = dict(case["options"])
    if "kernel" in options:
        settings = dict(options["kernel"])
        options["kernel"] = getattr(cl.kernels, settings.pop("name"))(**settings)
    return getattr(cl, case["problem"])(case["X"], case["y"], **options)


def cases(raising):
    chosen = [case for case in CASES if ("raises" in case["expected"]) == raising]
    return pytest.mark.parametrize("case", chosen, ids=[case["id"] for case in chosen])


@pytest.mark.parametrize("route", ROUTES)
@cases(raising=False)
def test_answer(case, route):
    fit, expected = ROUTES[route](problem_of(case)), case["expected"]
    assert fit.certificate.ok
    found = {
        "w": lambda: fit.w,
        "b": lambda: fit.b,
        "objective": lambda: fit.objective,
        "alpha": lambda: fit.alpha if fit.unique.alpha else expected["alpha"],
        "b_interval": lambda: fit.b_interval,
        "support": lambda: fit.support,
        "rank_centred": lambda: fit.rank,
        "decision_values": lambda: fit.decision_function(case["X"]),
        "proba": lambda: fit.predict_proba(case["X"]),
    }
    for name in expected.keys() & found.keys():
        assert_allclose(found[name](), expected[name], rtol=1e-8, atol=1e-8, err_msg=name)
    if "b_interval" in expected:
        assert fit.b == pytest.approx(np.mean(expected["b_interval"]), abs=1e-9)
        assert fit.unique.b is False
    if "alpha" in expected:
        assert fit.unique.alpha == expected.get("alpha_unique", True)
    if "w_unique" in expected:
        assert fit.unique.w == expected["w_unique"]


@pytest.mark.parametrize("route", ROUTES)
@cases(raising=True)
def test_refusal(case, route):
    expected = case["expected"]
    with pytest.raises(getattr(cl, expected["raises"])) as caught:
        ROUTES[route](problem_of(case))
    error = caught.value
    if "farkas_ray" in expected:
        assert_allclose(error.witness, expected["farkas_ray"])
    if "witness" in expected:
        assert_allclose(error.witness, expected["witness"])
        assert error.value == pytest.approx(expected["witness_value"])
    if "separation" in expected:
        assert error.kind == expected["separation"]
        assert_allclose(error.witness.w, expected["direction"]["w"])
        assert error.witness.b == pytest.approx(expected["direction"]["b"], abs=1e-9)
        assert "l2" in str(error)
