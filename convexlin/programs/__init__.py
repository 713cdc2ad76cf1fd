"""A CVXPY problem of the user's own: admitting it, solving it, and judging an answer to it."""
