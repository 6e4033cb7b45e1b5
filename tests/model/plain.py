"""The classical model with plain loops and no shortcut, for the kernel to be held against."""

import math
from itertools import pairwise

import numpy as np
from scipy import optimize, stats


class Question:
    """One item on its working scale; `answers` holds the complete ones, by expert."""

    def __init__(self, study, index):
        item, values = study.items[index], study.values[:, index]
        scale = math.log if item.scale == "log" else float
        asked = ~np.isnan(values).all(axis=0)
        self.id, self.levels = item.id, list(np.array(study.levels)[asked])
        self.answers = {
            expert: [scale(x) for x in answer]
            for expert, answer in zip(study.expert_ids, values[:, asked], strict=True)
            if len(answer) and not np.isnan(answer).any()
        }
        self.truth = None if item.realization is None else scale(item.realization)
        self.overshoot = item.overshoot or study.settings.overshoot
        no_floor = item.lower is None or (item.scale == "log" and item.lower == 0)
        self.floor = -math.inf if no_floor else scale(item.lower)
        self.ceiling = math.inf if item.upper is None else scale(item.upper)
        self.p = np.diff([0, *self.levels, 1])
        self.ends = self.range(self.answers) if self.answers else None

    def range(self, experts, with_truth=True):
        values = [x for expert in experts for x in self.answers[expert]]
        values += [self.truth] if with_truth and self.truth is not None else []
        margin = self.overshoot * (max(values) - min(values))
        return max(min(values) - margin, self.floor), min(max(values) + margin, self.ceiling)

    def cdf(self, x, quantiles, ends=None):
        low, high = ends or self.ends
        return np.interp(x, [low, *quantiles, high], [0, *self.levels, 1])

    def information(self, quantiles):
        low, high = self.ends
        widths = np.diff([low, *quantiles, high])
        return math.log(high - low) + float(self.p @ np.log(self.p / widths))

    def divergence(self, a, b):
        total = 0
        for left, right in pairwise(sorted({*self.ends, *a, *b})):
            mass_a, mass_b = (self.cdf(right, q) - self.cdf(left, q) for q in (a, b))
            total += mass_a * math.log(mass_a / mass_b) if min(mass_a, mass_b) > 0 else 0
        return total

    def pool(self, weights, range_from="all", pool="distributions"):
        """The quantiles and the CDF, or None."""
        weights = {e: w for e, w in weights.items() if w > 0 and e in self.answers}
        if not weights:
            return None
        shares = {e: w / sum(weights.values()) for e, w in weights.items()}
        if pool == "quantiles":
            mean = list(sum(w * np.array(self.answers[e]) for e, w in shares.items()))
            return mean, lambda x: self.cdf(x, mean)
        ends = self.ends if range_from == "all" else self.range(shares, range_from != "weighted")

        def mixed(x):
            return sum(w * self.cdf(x, self.answers[e], ends) for e, w in shares.items())

        roots = [
            optimize.brentq(lambda x, p=p: mixed(x) - p, *ends, xtol=1e-15) for p in self.levels
        ]
        return roots, mixed


class Plain:
    """Scores on `seeds`, all of them by default."""

    def __init__(self, study, seeds=None, power=None):
        self.study, self.power = study, power or study.settings.power
        questions = [Question(study, index) for index in range(len(study.items))]
        self.questions = {q.id: q for q in questions if q.answers}
        ids = study.seed_ids if seeds is None else seeds
        self.seeds = [q for q in self.questions.values() if q.id in ids]
        answered = {e: [q for q in self.seeds if e in q.answers] for e in study.expert_ids}
        self.n = min((len(qs) for qs in answered.values() if qs), default=0)
        self.calibration, self.information = {}, {}
        for e, qs in answered.items():
            self.calibration[e] = self.calibrate([q.cdf(q.truth, q.answers[e]) for q in qs])
            self.information[e] = mean([q.information(q.answers[e]) for q in qs])

    def calibrate(self, u):
        measure = self.study.settings.accuracy
        if len(u) < (2 if measure == "cvm" else 1):
            return math.nan
        if measure == "ks":
            return stats.kstest(u, "uniform").pvalue
        seed = self.seeds[0]
        bins = [sum(value > level + 1e-12 for level in seed.levels) for value in u]
        shares = np.bincount(bins, minlength=len(seed.p)) / len(u)
        statistic = 2 * self.n * self.power * stats.entropy(shares, seed.p)
        return stats.chi2.sf(statistic, len(seed.levels))

    def weights(self, q, weights, alpha, user_weights=None, group=None):
        experts = [e.id for e in self.study.experts if not group or group in e.groups]
        if weights in ("equal", "user"):
            return {e: user_weights.get(e, 0) if user_weights else 1 for e in experts}
        passing = [e for e in experts if self.calibration[e] >= alpha * (1 - 1e-9)]
        if weights == "item":
            own = {e: q.information(q.answers[e]) for e in passing if e in q.answers}
            return {e: self.calibration[e] * information for e, information in own.items()}
        combined = {e: self.calibration[e] * self.information[e] for e in passing}
        best = max(combined.values(), default=0)
        return {e: w for e, w in combined.items() if weights == "global" or w == best}

    def pools(self, weights="global", alpha="optimal", user_weights=None, group=None, **how):
        """Each item's pool, and the alpha."""
        if alpha == "optimal" and weights in ("global", "item"):
            members = [e.id for e in self.study.experts if not group or group in e.groups]
            alphas = sorted({self.calibration[e] for e in members if self.calibration[e] > 0})
            tried = [self.pools(weights, a, None, group, **how) for a in alphas]
            scores = [np.prod(self.score(pools)) for pools, _ in tried]
            best = [t for t, s in zip(tried, scores, strict=True) if s >= max(scores) * (1 - 1e-12)]
            return best[0] if best else ({}, math.nan)
        cut = 0 if alpha == "optimal" else alpha
        pools = {
            id_: q.pool(self.weights(q, weights, cut, user_weights, group), **how)
            for id_, q in self.questions.items()
        }
        return {id_: pool for id_, pool in pools.items() if pool}, cut

    def score(self, pools):
        seeds = [q for q in self.seeds if q.id in pools]
        calibration = self.calibrate([pools[q.id][1](q.truth) for q in seeds])
        return calibration, mean([q.information(pools[q.id][0]) for q in seeds])

    def information_all(self, pools):
        return mean([self.questions[id_].information(pool[0]) for id_, pool in pools.items()])


def mean(values):
    return sum(values) / len(values) if values else math.nan
