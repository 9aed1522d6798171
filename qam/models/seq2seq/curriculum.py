"""The order in which a T5 meets real windows and made ones."""

import random
from collections.abc import Mapping, Sequence

# Made windows with links end here, as a share of the epoch, so that its last steps are on real text.
_END_OF_MADE = 0.85
# Real windows grow more frequent by this power of the time, and lessons in stance grow rarer by it.
_SLOPE = 1.5


def _batches(numbers: Sequence[int], size: int) -> tuple[list[Sequence[int]], Sequence[int]]:
    """The full ones, and what is left over."""
    whole = len(numbers) - len(numbers) % size
    return [numbers[start : start + size] for start in range(0, whole, size)], numbers[whole:]


def curriculum(
    real: range, with_links: range, for_stance: Mapping[int, int], generator: random.Random, per_step: int
) -> list[int]:
    """Windows are given by number; those for stance, each with how many claims it holds.

    A stance is one token of a long target, and would count for little beside the others. So its lessons get steps
    of their own, from single claims up to full windows, and go on to the end lest they be forgotten.
    """
    times = {number: generator.random() ** (1 / (1 + _SLOPE)) for number in real}
    times |= {number: generator.uniform(0, _END_OF_MADE) for number in with_links}
    linked, linked_left = _batches(sorted(times, key=times.__getitem__), per_step)
    shuffled = generator.sample(list(for_stance), len(for_stance))
    lessons, lessons_left = _batches(sorted(shuffled, key=for_stance.__getitem__), per_step)
    timed = [(n / len(linked), batch) for n, batch in enumerate(linked)]
    timed += [((n / len(lessons)) ** (1 + _SLOPE), batch) for n, batch in enumerate(lessons)]
    return [*(number for _, batch in sorted(timed) for number in batch), *lessons_left, *linked_left]
