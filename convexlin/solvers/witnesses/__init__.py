"""The searches for evidence that a problem has no optimum. The verifier accepts or rejects what they find."""
