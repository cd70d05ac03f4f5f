"""The spatial check: what each neighbour implies for a reading, their consensus, and what is learned of each pair."""

import math

from mypy_extensions import i64

from motejury_node.detector.kernel import beacon as heard
from motejury_node.detector.kernel import scene as vote
from motejury_node.detector.kernel import slots as at
from motejury_node.detector.kernel import tuning
from motejury_node.detector.kernel.arrays import Floats
from motejury_node.detector.kernel.beacon import Beacon
from motejury_node.detector.kernel.floats import DAY, LARGEST, TINY, clear, clip, over, shortest
from motejury_node.detector.kernel.past import day_length, rate_at, rescaled
from motejury_node.detector.kernel.scene import Scene


def compare(state: Floats, links: Floats, neighbours: list[Beacon], scene: Scene, turn: float) -> None:
    """Fill in the scene's votes and their consensus."""
    x, votes, period = scene.x, scene.votes, state[at.PERIOD]
    ahead = x + scene.next_step + scene.second_step
    our_moves = max(state[at.SQUARED_MOVES], TINY * TINY)
    jumped = rough = frozen = faulty = correlation = we_follow = it_follows = 0.0
    nearest: float = tuning.LARGEST_RATIO
    link: i64 = -at.LINK_SIZE
    row: i64 = 0
    for neighbour in neighbours:
        link += at.LINK_SIZE
        summaries = neighbour.summaries
        # Half a period on, so that a neighbour that is out of phase is matched by its nearest reading.
        time = scene.second + (scene.day - summaries[heard.BASE_DAY]) * DAY + 0.5 * period
        later = heard.in_force(summaries, time + scene.seconds_ahead)
        now = later if summaries[later + heard.TIME] <= time else heard.in_force(summaries, time)
        flags, age = int(summaries[now + heard.STATE]), time - summaries[now + heard.TIME]
        if not summaries[heard.HEARD] or abs(age) > heard.patience(summaries, period):
            links[link + at.PRESENT] = 0.0
            continue
        frozen += 1.0 if flags & heard.FROZEN else 0.0
        if flags & heard.FAULTY:
            faulty += 1.0
            links[link + at.PRESENT] = 0.0
            continue
        theirs = summaries[now + heard.VALUE]
        if not links[link + at.PRESENT]:
            _resume(links, link, state[at.LAST_ESTIMATE], theirs)
        step = shortest(theirs - links[link + at.THEIRS], turn)
        links[link + at.THEIRS] = theirs
        if links[link + at.COUNT] < tuning.VOTES_AFTER:
            continue

        gain = links[link + at.GAIN]
        onward = shortest(summaries[later + heard.VALUE] - theirs, turn)
        fast = shortest(theirs - links[link + at.THEIR_FAST_LEVEL], turn)
        mid = shortest(theirs - links[link + at.THEIR_MID_LEVEL], turn)
        slow = shortest(theirs - links[link + at.THEIR_MEAN], turn)
        offset = x - gain * theirs
        # A neighbour that has hardly moved has no scales of its own, and its first move says little.
        scale = max(links[link + at.THEIR_FAST_SCALE], TINY)
        swing = max(math.sqrt(links[link + at.THEIR_VARIANCE]), scale)
        per_scale, per_swing = 1.0 / scale, 1.0 / swing
        votes[row + vote.SWING] = swing
        votes[row + vote.SPREAD] = max(links[link + at.SPREAD], scene.unit)
        votes[row + vote.FAST_RESIDUAL] = shortest(offset - links[link + at.FAST_OFFSET], turn)
        votes[row + vote.MID_RESIDUAL] = shortest(offset - links[link + at.MID_OFFSET], turn)
        votes[row + vote.SLOW_RESIDUAL] = shortest(x - links[link + at.OUR_MEAN] - gain * slow, turn)
        votes[row + vote.AHEAD_RESIDUAL] = shortest(
            ahead - gain * (theirs + onward) - links[link + at.FAST_OFFSET], turn
        )
        votes[row + vote.STEP] = gain * step
        votes[row + vote.FAST_MOVE] = gain * fast
        votes[row + vote.MID_MOVE] = gain * mid
        votes[row + vote.OWN_FAST_MOVE] = fast * per_scale
        votes[row + vote.OWN_AHEAD_MOVE] = (fast + onward) * per_scale
        votes[row + vote.OWN_MID_MOVE] = mid * per_scale
        votes[row + vote.OWN_SLOW_MOVE] = slow * per_swing
        votes[row + vote.OWN_STEP] = clip(step * per_swing, tuning.MOST_SCALES)
        votes[row + vote.VALUE] = x - shortest(x - theirs, turn)
        votes[row + vote.FAST_SCALE] = scale
        votes[row + vote.GROWTH] = mid / (abs(theirs) + abs(theirs - mid) + scale)
        row += vote.VOTE_SIZE

        nearest = min(nearest, abs(shortest(x - theirs, turn)) * per_swing)
        jumped += 1.0 if flags & heard.JUMPED and age < tuning.LOOK_AHEAD * period else 0.0
        rough += 1.0 if flags & heard.ROUGH else 0.0
        our_swing = max(math.sqrt(links[link + at.OUR_VARIANCE]), scene.unit)
        correlation = max(correlation, links[link + at.COVARIANCE] * per_swing / our_swing)
        shared = links[link + at.SHARED_MOVES]
        we_follow = max(we_follow, shared / max(gain * links[link + at.THEIR_SQUARED_MOVES], TINY * TINY))
        it_follows = max(it_follows, gain * shared / our_moves)

    scene.voters = row // vote.VOTE_SIZE
    share = 1.0 / max(len(neighbours), 1)
    scene.jumped, scene.rough, scene.frozen, scene.faulty = (
        jumped * share,
        rough * share,
        frozen * share,
        faulty * share,
    )
    scene.correlation, scene.we_follow, scene.it_follows = correlation, we_follow, it_follows
    scene.raw_distance = math.log(1.0 + nearest) if row else 0.0
    least = state[at.LEAST_RAW_DISTANCE] if state[at.VOTERS] else scene.raw_distance
    state[at.LEAST_RAW_DISTANCE] = min(scene.raw_distance, least + tuning.MID_RATE * (scene.raw_distance - least))
    said = scene.consensus
    clear(said, 0, vote.VOTE_SIZE)
    if row:
        _agree(scene, row)
    else:
        scene.discord = 0.0
        said[vote.FAST_RESIDUAL] = shortest(x - state[at.FAST_LEVEL], turn)
        said[vote.MID_RESIDUAL] = shortest(x - state[at.MID_LEVEL], turn)
        said[vote.SLOW_RESIDUAL] = shortest(x - state[at.SLOW_LEVEL], turn)
        said[vote.AHEAD_RESIDUAL] = shortest(ahead - state[at.FAST_LEVEL], turn)
        said[vote.VALUE] = state[at.LAST_ESTIMATE]


def _resume(links: Floats, link: i64, ours: float, theirs: float) -> None:
    """The neighbour is heard for the first time, or again after a fault or a pause."""
    if not links[link + at.COUNT]:
        links[link + at.GAIN], links[link + at.MID_OFFSET] = 1.0, ours - theirs
        links[link + at.OUR_MEAN], links[link + at.THEIR_MEAN] = ours, theirs
    links[link + at.THEIRS] = links[link + at.THEIR_FAST_LEVEL] = links[link + at.THEIR_MID_LEVEL] = theirs
    links[link + at.FAST_OFFSET] = ours - links[link + at.GAIN] * theirs
    links[link + at.PRESENT] = 1.0


def _weight(votes: Floats, row: i64, centre: float, unit: float) -> float:
    """Most for a neighbour that has predicted well, and little for one that is far from the rest."""
    spread = votes[row + vote.SPREAD] / unit
    apart = (votes[row + vote.MID_RESIDUAL] - centre) / (tuning.OUTLYING_SPREADS * unit)
    return 1.0 / (spread * spread + apart * apart)


def _agree(scene: Scene, end: i64) -> None:
    votes, said, unit = scene.votes, scene.consensus, scene.unit
    centre = 0.0
    for row in range(0, end, vote.VOTE_SIZE):
        centre += votes[row + vote.MID_RESIDUAL]
    centre /= scene.voters
    total = moment = 0.0
    for row in range(0, end, vote.VOTE_SIZE):
        weight = _weight(votes, row, centre, unit)
        total += weight
        moment += weight * votes[row + vote.MID_RESIDUAL]
    centre = moment / max(total, TINY * TINY)
    total = discord = 0.0
    for row in range(0, end, vote.VOTE_SIZE):
        weight = _weight(votes, row, centre, unit)
        total += weight
        apart = abs(votes[row + vote.MID_RESIDUAL] - centre) / votes[row + vote.SPREAD]
        discord += min(apart, tuning.MOST_SCALES * tuning.MOST_SCALES)
        field: i64 = 0
        while field < vote.VOTE_SIZE:
            said[field] += weight * votes[row + field]
            field += 1
    share = 1.0 / max(total, TINY * TINY)
    for field in range(vote.VOTE_SIZE):
        said[field] *= share
    scene.discord = discord / scene.voters


def learn(state: Floats, links: Floats, scene: Scene, level: float, trust: float, turn: float) -> None:
    """`level` is the reading's best estimate. With no `trust`, only what is recent is kept up."""
    elapsed, unit = state[at.ELAPSED], scene.unit
    fast_rate, mid_rate = over(tuning.FAST_RATE, elapsed), over(tuning.MID_RATE, elapsed)
    periods, span = min(elapsed, tuning.DOZE_READINGS), day_length(state)
    readings = trust * periods
    our_move = shortest(level - state[at.FAST_LEVEL], turn)
    for link in range(0, len(links), at.LINK_SIZE):
        if not links[link + at.PRESENT]:
            continue
        theirs, gain, count = links[link + at.THEIRS], links[link + at.GAIN], links[link + at.COUNT]
        offset = level - gain * theirs
        their_move = shortest(theirs - links[link + at.THEIR_FAST_LEVEL], turn)
        links[link + at.THEIR_FAST_LEVEL] += fast_rate * their_move
        links[link + at.THEIR_MID_LEVEL] += mid_rate * shortest(theirs - links[link + at.THEIR_MID_LEVEL], turn)
        links[link + at.FAST_OFFSET] += fast_rate * shortest(offset - links[link + at.FAST_OFFSET], turn)
        if not trust and count >= tuning.VOTES_AFTER:
            continue
        # A series that is in error from the start still has to get to know its neighbours.
        weight = readings if trust else 1.0
        links[link + at.COUNT] = count + weight
        rate, long_rate = rate_at(count, weight, span), rate_at(count, weight, span * tuning.LONG_TERM_DAYS)
        residual = shortest(offset - links[link + at.MID_OFFSET], turn)
        spread = links[link + at.SPREAD] = rescaled(links[link + at.SPREAD], residual, unit, rate)
        reach = tuning.MOST_SCALES * max(spread, unit)
        links[link + at.MID_OFFSET] += max(trust * mid_rate, rate) * clip(residual, 2.0 * reach)
        scale = links[link + at.THEIR_FAST_SCALE]
        floor = unit / gain if gain and scale else abs(their_move)
        links[link + at.THEIR_FAST_SCALE] = rescaled(scale, their_move, floor, rate)

        ours = shortest(level - links[link + at.OUR_MEAN], turn)
        slow = shortest(theirs - links[link + at.THEIR_MEAN], turn)
        if count > tuning.LEARNING_READINGS and gain:
            # A reading far off the pair's line, whichever of the two is at fault, must not bend it.
            apart = (ours - gain * slow) / max(reach, tuning.MOST_SCALES * state[at.SLOW_RESIDUAL_SCALE])
            long_rate /= 1.0 + apart * apart
        links[link + at.OUR_MEAN] += long_rate * ours
        links[link + at.THEIR_MEAN] += long_rate * slow
        links[link + at.OUR_VARIANCE] += long_rate * (ours * ours - links[link + at.OUR_VARIANCE])
        links[link + at.THEIR_VARIANCE] += long_rate * (slow * slow - links[link + at.THEIR_VARIANCE])
        links[link + at.COVARIANCE] += long_rate * (ours * slow - links[link + at.COVARIANCE])
        links[link + at.SHARED_MOVES] += long_rate * (our_move * their_move - links[link + at.SHARED_MOVES])
        links[link + at.THEIR_SQUARED_MOVES] += long_rate * (
            their_move * their_move - links[link + at.THEIR_SQUARED_MOVES]
        )
        links[link + at.DAY_WEIGHT] += periods
        share = periods / links[link + at.DAY_WEIGHT]
        links[link + at.OUR_DAY_MEAN] += share * (level - links[link + at.OUR_DAY_MEAN])
        links[link + at.THEIR_DAY_MEAN] += share * (theirs - links[link + at.THEIR_DAY_MEAN])


def fit_gains(links: Floats, is_overseen: bool) -> None:
    """The ratio of the two swings where a pair moves together or has unlike units, and else about 1."""
    for link in range(0, len(links), at.LINK_SIZE):
        ours, theirs = math.sqrt(links[link + at.OUR_VARIANCE]), math.sqrt(links[link + at.THEIR_VARIANCE])
        if min(ours, theirs) <= TINY:
            continue
        together = max(0.0, min(1.0, links[link + at.COVARIANCE] / ours / theirs))
        count = links[link + at.COUNT]
        doubt = 1.0 - together * together * count / (count + tuning.LEARNING_READINGS)
        ratio = math.log(ours / theirs)
        if is_overseen and abs(ratio) > 2.0 * math.log(tuning.SAME_UNIT) and together > tuning.PARTNER_CORRELATION:
            doubt = 0.0  # so far from 1, it is another unit
        gain = math.exp(ratio - doubt * clip(ratio, math.log(tuning.SAME_UNIT)))
        change = links[link + at.GAIN] - gain
        links[link + at.FAST_OFFSET] += change * links[link + at.THEIR_FAST_LEVEL]
        links[link + at.MID_OFFSET] += change * links[link + at.THEIR_MID_LEVEL]
        links[link + at.GAIN] = gain


def worst_predictor(links: Floats) -> int:
    misfits = [
        links[link + at.SPREAD] if links[link + at.PRESENT] else LARGEST for link in range(0, len(links), at.LINK_SIZE)
    ]
    return misfits.index(max(misfits))
