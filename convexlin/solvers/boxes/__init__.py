"""A piecewise loss under a ridge penalty, such as an SVM. Its dual is a ``Box`` with a quadratic term:

    maximise  Σ (targetᵢ·θᵢ − ridgeᵢ·θᵢ²/2) − ½‖Σ θᵢφ(xᵢ)‖²   over  lower ≤ θ ≤ upper,  with Σθᵢ = 0 for an intercept.

With ``residual = target − f``, its gradient is ``residual − ridge·θ``.
"""
