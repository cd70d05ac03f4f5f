"""Slow drift, which needs a clock of its own: each pair's daily means are held against the line of its first weeks."""

import math

from motejury_node.detector.kernel import slots as at
from motejury_node.detector.kernel import tuning
from motejury_node.detector.kernel.arrays import Floats
from motejury_node.detector.kernel.floats import DAY, TINY, clip


def end_day(state: Floats, links: Floats, day: float) -> None:
    """The partners that have moved with this series vote on whether it has left them."""
    was_drifting = state[at.DRIFT_VOTES] > 0.0
    limit = tuning.DRIFT_ENDS if was_drifting else 1.0
    partners = above = below = offset = level = parting = 0.0
    for link in range(0, len(links), at.LINK_SIZE):
        if links[link + at.PRESENT] and links[link + at.DAY_WEIGHT] * state[at.PERIOD] > 0.5 * DAY:
            spreads = math.sqrt(links[link + at.OUR_BASE_VARIANCE]) * math.sqrt(links[link + at.THEIR_BASE_VARIANCE])
            correlation = links[link + at.BASE_COVARIANCE] / max(spreads, TINY * TINY)
            is_partner = links[link + at.BASE_DAYS] >= tuning.BASELINE_DAYS and correlation > tuning.PARTNER_CORRELATION
            if is_partner:
                offset += _compare(links, link, correlation, max(state[at.SWING], TINY))
                level += links[link + at.OUR_DAY_MEAN]
                parting += links[link + at.PARTING]
                partners += 1.0
                above += 1.0 if links[link + at.PARTING] > limit else 0.0
                below += 1.0 if links[link + at.PARTING] < -limit else 0.0
            if not is_partner or not (was_drifting or abs(links[link + at.PARTING]) > tuning.DRIFT_ENDS):
                _learn(links, link)
        links[link + at.DAY_WEIGHT] *= 1.0 - tuning.HABIT_RATE  # so each mean spans a few days
    if partners > 1.0:
        votes = max(above, below)
        is_drifting = votes > (0.5 if was_drifting else tuning.DRIFT_MAJORITY) * partners
        rate = tuning.HABIT_RATE if state[at.DRIFT_ONSET] else 1.0
        state[at.DRIFT_VOTES] = votes if is_drifting else 0.0
        state[at.DRIFT_OFFSET] += rate * (offset / partners - state[at.DRIFT_OFFSET])
        state[at.DRIFT_LEVEL] += rate * (level / partners - state[at.DRIFT_LEVEL])
        if not state[at.DRIFT_ONSET] or (not is_drifting and abs(parting) < 0.5 * tuning.DRIFT_ENDS * partners):
            state[at.DRIFT_ONSET] = state[at.DRIFT_DAY]
    state[at.DRIFT_DAY] = day


def _compare(links: Floats, link: int, correlation: float, swing: float) -> float:
    """Today's distance from the pair's line."""
    ours, theirs = math.sqrt(links[link + at.OUR_BASE_VARIANCE]), math.sqrt(links[link + at.THEIR_BASE_VARIANCE])
    out = (links[link + at.THEIR_DAY_MEAN] - links[link + at.THEIR_BASE]) / theirs
    residual = links[link + at.OUR_DAY_MEAN] - links[link + at.OUR_BASE] - ours * out
    # The line is less sure where the first weeks never went.
    scatter = ours * math.sqrt(2.0 * max(1.0 - correlation, 0.0) * (1.0 + (out / tuning.BASELINE_REACH) ** 2))
    band = max(tuning.DRIFT_SCATTERS * scatter, tuning.DRIFT_SWINGS * swing)
    links[link + at.PARTING] += tuning.HABIT_RATE * (clip(residual / band, 2.0) - links[link + at.PARTING])
    return residual


def _learn(links: Floats, link: int) -> None:
    days = links[link + at.BASE_DAYS] = min(links[link + at.BASE_DAYS] + 1.0, tuning.LONGEST_BASELINE)
    ours = links[link + at.OUR_DAY_MEAN] - links[link + at.OUR_BASE]
    theirs = links[link + at.THEIR_DAY_MEAN] - links[link + at.THEIR_BASE]
    links[link + at.OUR_BASE] += ours / days
    links[link + at.THEIR_BASE] += theirs / days
    for slot, product in (
        (at.OUR_BASE_VARIANCE, ours * ours),
        (at.THEIR_BASE_VARIANCE, theirs * theirs),
        (at.BASE_COVARIANCE, ours * theirs),
    ):
        links[link + slot] = (1.0 - 1.0 / days) * (links[link + slot] + product / days)
