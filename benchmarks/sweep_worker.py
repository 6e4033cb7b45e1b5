"""Time the sweeps of some studies with whichever cmcore comes first on the path. Prints JSON."""

import json
import sys
import time
from collections.abc import Callable
from dataclasses import replace

import cmcore


def best_time(work: Callable[[cmcore.Study], float], study: cmcore.Study) -> list[float]:
    """The best of up to five runs in a second and a half, and what they gave."""
    times: list[float] = []
    while len(times) < 5 and sum(times) < 1.5:
        fresh = replace(study)
        start = time.perf_counter()
        result = work(fresh)
        times.append(time.perf_counter() - start)
    return [min(times), result]


if __name__ == "__main__":
    path, up_to = sys.argv[1], int(sys.argv[2])
    study = cmcore.read(path)
    # So that neither pays for an import.
    cmcore.robustness(study)
    found = {
        "Cross-validation": best_time(lambda s: cmcore.cross_validate(s).difference, study),
        "Item robustness": best_time(
            lambda s: cmcore.robustness(s, up_to=up_to).iloc[:, 1:].sum().sum(), study
        ),
    }
    print(json.dumps(found))
