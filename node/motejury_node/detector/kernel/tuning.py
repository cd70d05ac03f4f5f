"""Every hand-set number of the decision. The judge learns the rest, so retrain it after changing one."""

from typing import Final

# Waiting
LOOK_AHEAD: Final = 3  # readings that follow one before it is judged: enough to see whether a step held
SETTLING_READINGS: Final = 3  # the first are often garbage, so nothing is learned from them
LEARNING_READINGS: Final = 60  # a series is `unchecked` for so long

# Memory, in readings
FAST_RATE: Final = 1 / 5  # the fast level is where the series just was
MID_RATE: Final = 1 / 40  # the mid level is where it has been lately
SHORTEST_DAY: Final = 96.0  # scales are learned over a day, but over no fewer readings than this
LONGEST_DAY: Final = 2000.0  # and no more than this
LONG_TERM_DAYS: Final = 4.0  # the slow level and each pair's line are learned over so many such days
YOUTH: Final = 3.0  # a young series learns from the latest third of its life, and so outgrows a bad start
HABIT_RATE: Final = 0.25  # how far a day moves what is usual for a day, and an hour what is usual at that hour
RECORD_FADE: Final = 0.04  # the share of a record that is forgotten each day
MOST_SCALES: Final = 4.0  # no one reading counts for more scales than this, so a fault teaches little
LEAST_TRUST: Final = 0.1  # a suspect series still learns at this share of the pace, so what lasts becomes normal

# When the judge is asked
STIR: Final = 3.47  # a step, move or run of so many scales wakes it. Off round, where coarse sensors would tie
AWAKE_READINGS: Final = 4.0  # for this long
DOZE_READINGS: Final = 8.0  # it sees at least one reading in so many
UNEASY: Final = -3.0  # and every reading while any of its log odds is above this

# Figures
LARGEST_RATIO: Final = 1e4  # all beyond it look alike
NO_DEPARTURE: Final = 1e-4  # of a scale. Less counts as zero, or rounding could pick a sign
DARK: Final = 1e-2  # of the range. Values below it are all as good as zero in a ratio
FAINT: Final = 1e-3  # of the level: the yardstick of a quantity that hardly varies, such as air pressure

# Labels start on strong log odds and end on weak, so that a borderline case is one report.
ERROR_STARTS: Final = 2.3
SUSPECT_TURNS_ERROR: Final = 0.0  # for a change that has been suspect for a while
ERROR_ENDS: Final = -1.7
SUSPECT_STARTS: Final = 0.7
EVENT_STARTS: Final = -0.8
HYSTERESIS: Final = 0.6  # a suspect or an event ends this far below its start
SENSITIVITY_SPAN: Final = 6.0  # log odds between the lowest sensitivity and the highest
SPATIAL_ONLY_SCALES: Final = 5.0  # the residual at even odds, for the baseline that has no judge
LEAST_SHARE: Final = 0.05  # a candidate estimate with less of the judge's weight is left out: it may be wild

# Rules
NEAR_STEPS: Final = 6.0  # a value within so many usual steps of the last was reached, not jumped to
NEAR_SHARE: Final = 0.12  # so was a failure code within this share of the last value
JUMPED_SHARE: Final = 0.4  # an offset is an error only if so much of it came in steps
OFFSET_HELD: Final = 90.0  # readings, before a step just clear of the residuals is let go; more by its square
SATURATED: Final = 0.94  # many hygrometers level off at this share of full scale
COUNTER_FALLS: Final = 0.15  # a series that falls in more of its moves is no counter, whatever its name
COUNTER_LEAP: Final = 30.0  # times its largest step, for a counter's growth to be suspect

# Neighbours
NEIGHBOURS: Final = 8
VOTES_AFTER: Final = 12.0  # readings in common
OUTLYING_SPREADS: Final = 2.0  # a neighbour this far from the others' consensus has half its weight
SAME_UNIT: Final = 4.0  # the gain of a pair that does not move together is drawn to 1 by up to this factor
REVIEW_EVERY: Final = 128  # readings between two reviews of who they are
REVIEW_AFTER_CHANGE: Final = 8  # or so many, after a node has come, gone or moved

# Slow drift, in days
BASELINE_DAYS: Final = 42.0  # in common, before a neighbour may vote
LONGEST_BASELINE: Final = 365.0  # it goes on growing while the pair agrees
PARTNER_CORRELATION: Final = 0.8  # of the daily means, likewise
DRIFT_SCATTERS: Final = 3.25  # a vote for drift takes a residual of so many times the baseline's
DRIFT_SWINGS: Final = 0.5  # and of so many swings
BASELINE_REACH: Final = 3.0  # standard deviations from its middle, at which the scatter's square has doubled
DRIFT_MAJORITY: Final = 0.7  # of the partners, and at least two
DRIFT_ENDS: Final = 0.5  # of a vote's residual. Below it a drift ends, and the baseline learns

# Summaries
SHARE_SENT: Final = 0.16  # of the readings, in the long run
BAND_SUMMARIES: Final = 6.0  # each so many sent beyond that share widen the band e-fold
HEARTBEAT: Final = 20.0  # readings between two summaries, at most
STALE: Final = 1.2  # times its longest pause, for a neighbour to be left out
GONE: Final = 4.0  # times that, for a node further away to take its place

# Rhythm
PERIOD_RATE: Final = 0.02  # the most that one gap moves the usual period
SILENT_PERIODS: Final = 10.0  # a series is silent after so many usual periods
SILENT_PAUSES: Final = 3.0  # or, if longer, so many times its longest usual pause
LATE_READINGS: Final = 20  # in a row, before it is the clock that is taken to have been wrong
