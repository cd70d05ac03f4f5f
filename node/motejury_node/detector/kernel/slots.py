"""Where each figure of a series stands in its flat arrays. Saved state depends on this order."""

from typing import Final

# The ring of latest readings
NEWEST: Final = 0  # the ring's row that was written last
PENDING: Final = 1  # readings that await a verdict
POSSIBLE: Final = 2  # readings received that were not impossible
JUDGED: Final = 3  # possible readings judged

# Rhythm
GAPS: Final = 4  # pauses seen
PERIOD: Final = 5  # near the median pause, in seconds
LONGEST_PAUSE: Final = 6

# The last summary
SENT_VALUE: Final = 7
SENT_STATE: Final = 8
UNSENT: Final = 9  # periods since
DEBT: Final = 10  # summaries sent beyond the share

# What the node's other channels see of the newest readings
JOLT: Final = 11  # the largest step lately, in usual steps
NEWEST_RUN: Final = 12  # repeats
UPSET: Final = 13  # the distance from the mid level, in its scale
ERROR_SIZE: Final = 14  # lately, in swings; 0 outside an error

# Levels. In an error they follow the estimate
LAST_ESTIMATE: Final = 15
FAST_LEVEL: Final = 16
MID_LEVEL: Final = 17
SIDE_SECONDS: Final = 18  # for which it has been above the slow level or, if negative, below

# Steps and runs
MOVES: Final = 19  # sound readings that differed from the one before
STEP_SCALE: Final = 20  # the usual such step, so never below the sensor's resolution; 0 until there is one
FAST_SCALE: Final = 21  # the usual distance from the fast level
FALLS: Final = 22  # share of the moves
ROUGHNESS: Final = 23  # the size of the last few steps, in an error too
ZIGZAG: Final = 24  # how far each of the last few steps undid the one before: high in noise, low in a wave
RUN: Final = 25  # repeats of the value, up to the last reading judged
REPEATS: Final = 26  # share of the readings, over a day
RECENT_REPEATS: Final = 27
REPEATS_BEFORE_RUN: Final = 28
ROUGHNESS_BEFORE_RUN: Final = 29
TRAVEL: Final = 30  # how far the neighbours have moved during the run, in their swings

# The verdict in force
LABEL: Final = 31
KIND: Final = 32
LABEL_AGE: Final = 33  # readings
SINCE_ERROR: Final = 34  # readings
AWAKE: Final = 35  # readings for which the judge must still be asked
ELAPSED: Final = 36  # periods since it was last asked
VOTERS: Final = 37  # neighbours that it heard then
DRIFT_VOTES: Final = 38  # partners that say it has drifted, while they are enough
LEVEL_BEFORE: Final = 39  # the fast level when the label began
LAST_REJECTED: Final = 40  # the last value in error
JUMPS: Final = 41  # the sum of the lone steps in this error
OLD_JUMPS: Final = 42  # the same for steps that were let pass, while the residual still shows them
LAST_MID_RESIDUAL: Final = 43
LAST_SLOW_RESIDUAL: Final = 44
LEAST_RAW_DISTANCE: Final = 45  # the log of how near it has lately come to a neighbour's own value

# The long term
LEARNED: Final = 46  # readings, each by how far it was trusted
SLOW_LEVEL: Final = 47
MID_SCALE: Final = 48  # the usual distance from the mid level
SWING: Final = 49  # the usual distance from the slow level
SQUARED_MOVES: Final = 50  # the mean square of the distance from the fast level
COMPARED: Final = 51  # readings learned with neighbours
FAST_RESIDUAL_SCALE: Final = 52
MID_RESIDUAL_SCALE: Final = 53
SLOW_RESIDUAL_SCALE: Final = 54

# The range of values. Today's is kept apart, so that nothing can excuse itself
TODAY_READINGS: Final = 55
DAYS: Final = 56  # days ended; a young series' days are short
TODAY_LOWEST: Final = 57
TODAY_HIGHEST: Final = 58
LOWEST: Final = 59
HIGHEST: Final = 60

# Slow drift
DRIFT_DAY: Final = 61  # the day that is being summed
DRIFT_ONSET: Final = 62  # the last day of agreement
DRIFT_OFFSET: Final = 63  # from what the partners imply, over the last few days
DRIFT_LEVEL: Final = 64  # our mean over those days

# Peaks. Each takes three slots: today's, the usual day's and the record.
STEP_PEAKS: Final = 65
MOVE_PEAKS: Final = 68
RESIDUAL_PEAKS: Final = 71
RUN_PEAKS: Final = 74
USUAL: Final = 1
RECORD: Final = 2

# What each hour of the day usually brings
HOURLY_MOVE: Final = 77  # from the mid level
HOURLY_RESIDUAL: Final = 101
STATE_SIZE: Final = 125

# A row of the ring
DAY: Final = 0
SECOND: Final = 1
VALUE: Final = 2
X: Final = 3  # the value or, if that is impossible, the one before
GAP: Final = 4  # since the reading before, in periods
FLAW: Final = 5  # why the value is impossible, or 0
ROW_SIZE: Final = 6
RING_ROWS: Final = 8

# A link to one neighbour: ours is about GAIN × theirs + an offset
COUNT: Final = 0  # readings in common
PRESENT: Final = 1  # at the last comparison
THEIRS: Final = 2
THEIR_FAST_LEVEL: Final = 3
THEIR_MID_LEVEL: Final = 4
GAIN: Final = 5
FAST_OFFSET: Final = 6
MID_OFFSET: Final = 7
SPREAD: Final = 8  # the usual residual by the mid offset
THEIR_FAST_SCALE: Final = 9
OUR_MEAN: Final = 10
THEIR_MEAN: Final = 11
OUR_VARIANCE: Final = 12
THEIR_VARIANCE: Final = 13
COVARIANCE: Final = 14
SHARED_MOVES: Final = 15  # the mean product of both distances from the fast level
THEIR_SQUARED_MOVES: Final = 16
DAY_WEIGHT: Final = 17  # periods in common over the last few days
OUR_DAY_MEAN: Final = 18
THEIR_DAY_MEAN: Final = 19
BASE_DAYS: Final = 20  # in the baseline of daily means
OUR_BASE: Final = 21
THEIR_BASE: Final = 22
OUR_BASE_VARIANCE: Final = 23
THEIR_BASE_VARIANCE: Final = 24
BASE_COVARIANCE: Final = 25
PARTING: Final = 26  # from the baseline over the last few days. Beyond 1 it is a vote for drift
LINK_SIZE: Final = 27
