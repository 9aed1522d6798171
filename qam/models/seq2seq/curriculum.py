"""The order in which a T5 meets real windows and made ones."""

import random
from collections.abc import Mapping

# Made windows with links end here, as a share of the epoch, so that its last steps are on real text.
_END_OF_MADE = 0.85
# Real windows grow more frequent by this power of the time, and lessons in stance grow rarer by it.
_SLOPE = 1.5


def curriculum(real: range, with_links: range, for_stance: Mapping[int, int], generator: random.Random) -> list[int]:
    """Windows are given by number; those for stance, each with how many claims it holds.

    Lessons in stance begin with single claims, where there is nothing else to read, and go on to the end lest they
    be forgotten.
    """
    times = {number: generator.random() ** (1 / (1 + _SLOPE)) for number in real}
    times |= {number: generator.uniform(0, _END_OF_MADE) for number in with_links}
    lessons = sorted(generator.sample(list(for_stance), len(for_stance)), key=for_stance.__getitem__)
    times |= {number: (rank / len(lessons)) ** (1 + _SLOPE) for rank, number in enumerate(lessons)}
    return sorted(times, key=times.__getitem__)
