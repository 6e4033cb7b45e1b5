"""The tail probabilities behind the accuracy measures other than chi-square.

Each module has `tail(statistic, n)`. Sweeps call it on millions of values, so the distribution is
worked out once for each `n`, and then looked up.
"""
