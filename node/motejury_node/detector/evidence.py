"""The figures that the judge sees. None depends on the channel's unit."""

import math

from motejury_node.detector.gates import run_surprise, whole_run
from motejury_node.detector.records import EVENT
from motejury_node.detector.state import State
from motejury_node.detector.window import Frame, median3, side


def _ratio(part: float, whole: float, floor: float) -> float:
    return part / (side(whole, floor) * max(abs(whole), floor))


def gather(state: State, now: Frame) -> list[float]:
    """Signed figures are turned so that up and down look alike. Any change here calls for training."""
    window, habits, standing = state.window, state.habits, state.standing
    jump, stray, texture = state.jump, state.stray, state.texture
    back1, next1, seen1 = now.before, now.after, window.compared_after(now)
    back2, next2, seen2 = back1.before, next1.after, window.compared_after(seen1)
    next3 = next2.after
    hour = habits.hours[habits.hour]

    unit = habits.unit
    floor = 0.5 * unit
    fast_usual, mid_usual = max(habits.fast.usual, floor), max(habits.mid.usual, floor)
    slow_usual = max(habits.slow.usual, floor)
    fast_move_usual, mid_move_usual = max(habits.fast_move.usual, floor), max(habits.mid_move.usual, floor)
    step_peak = max(habits.step_peak, unit)
    swing = habits.swing()
    span = max(habits.highest - habits.lowest, 2.0 * unit)

    before, after = back2.level, median3(next1.x, next2.x, next3.x)
    bump = now.x - median3(before, now.x, after)
    tip = now.x - now.level
    rough_before = max((abs(back1.step) + abs(back2.step) + abs(back2.before.step)) / 3.0, floor)
    out1, out2, out3 = next1.x - now.x, next2.x - next1.x, next3.x - next2.x
    rough_after = (abs(out1) + abs(out2) + abs(out3)) / 3.0
    fast_move, mid_move = now.x - habits.fast_level, now.x - habits.mid_level
    from_good = now.x - standing.last_good
    step_way, fast_way, mid_way = side(now.step, floor), side(fast_move, floor), side(mid_move, floor)
    apart_way = side(now.view.mid, floor) if now.view.voters else mid_way
    run = whole_run(now)
    jumped = 1.0 if jump.size != 0.0 else 0.0
    jump_size = abs(jump.size)
    strayed = now.view.slow - stray.slow_before if now.view.voters else now.x - stray.level_before

    return [
        # What kind of series this is.
        float(now.view.voters),
        float(min(habits.learned, 1000)),
        state.rhythm.period,
        min(habits.learned * state.rhythm.period / 86_400.0, 3.0),
        swing / unit,
        swing / slow_usual,
        habits.flips,
        habits.repeats,
        step_peak / unit,
        mid_move_usual / unit,
        mid_usual / unit,
        mid_usual / mid_move_usual,
        slow_usual / mid_usual,
        habits.mid.peak / mid_usual,
        # The steps around the reading.
        float(window.received - 1 - window.judged),
        now.gap,
        next1.gap,
        abs(now.step) / unit,
        abs(now.step) / step_peak,
        abs(now.step) / rough_before,
        abs(now.step) / max(texture.long, floor),
        abs(now.step) / max(rough_after, floor),
        abs(now.step) / mid_move_usual,
        abs(now.step) / swing,
        apart_way * now.step / unit,
        _ratio(out1, now.step, floor),
        _ratio(back1.step, now.step, floor),
        _ratio(after - before, now.step, floor),
        abs(tip) / unit,
        abs(bump) / unit,
        abs(bump) / step_peak,
        abs(bump) / span,
        abs(bump) / swing,
        abs(bump) / max(rough_before, texture.long),
        abs(bump) / max(min(abs(out2), abs(out3)) + abs(back2.step), floor),
        abs(bump) / max(abs(after - before), floor),
        # Roughness.
        rough_before / unit,
        rough_after / unit,
        min(abs(out1), min(abs(out2), abs(out3))) / unit,
        (abs(out2 - out1) + abs(out3 - out2) + abs(out1 - now.step)) / (3.0 * unit),
        rough_after / max(texture.long, floor),
        texture.short / unit,
        texture.long / unit,
        texture.short / step_peak,
        texture.short / swing,
        rough_after / swing,
        rough_after / max(hour.step, floor) if hour.count else rough_after / unit,
        texture.flips,
        float(texture.since_spike),
        abs(bump) / max(texture.spike_size, unit),
        # Repeats.
        float(min(now.run, 200)),
        float(min(run, 200)),
        min(run_surprise(state, run), 200.0),
        run / (habits.longest_run + 1.0),
        abs(texture.their_travel) / unit,
        texture.their_changes_in_run,
        texture.run_entry / unit,
        texture.run_entry / swing,
        texture.repeats_before_run,
        texture.roughness_before_run / unit,
        run * texture.roughness_before_run / unit,
        seen2.view.frozen,
        # Against its own past.
        abs(fast_move) / fast_move_usual,
        habits.fast_move.in_peaks(abs(fast_move), floor),
        fast_way * (after - habits.fast_level) / fast_move_usual,
        abs(mid_move) / mid_move_usual,
        habits.mid_move.in_peaks(abs(mid_move), floor),
        mid_way * (after - habits.mid_level) / mid_move_usual,
        apart_way * mid_move / mid_move_usual,
        apart_way * habits.slow_move.in_usuals(now.x - habits.slow_level, floor),
        max(now.x - habits.highest, habits.lowest - now.x) / span,
        abs(mid_move) / swing,
        abs(after - habits.fast_level) / swing,
        abs(from_good) / (unit * math.sqrt(standing.since_good + 1.0)),
        # Against the neighbours.
        apart_way * now.view.fast / fast_usual,
        habits.fast.in_peaks(abs(now.view.fast), floor),
        apart_way * seen2.view.fast / fast_usual,
        abs(now.view.mid) / mid_usual,
        abs(now.view.mid) / unit,
        abs(now.view.mid) / swing,
        apart_way * now.view.slow / swing,
        abs(now.view.mid) / span,
        habits.mid.in_peaks(abs(now.view.mid), floor),
        apart_way * back2.view.mid / mid_usual,
        apart_way * seen1.view.mid / mid_usual,
        apart_way * seen2.view.mid / mid_usual,
        apart_way * now.view.slow / slow_usual,
        apart_way * habits.slow.in_peaks(now.view.slow, floor),
        (abs(now.view.slow) - abs(back2.view.slow)) / slow_usual,
        apart_way * (now.view.mid - standing.last_good_mid) / mid_usual,
        now.view.fast_least,
        now.view.fast_second,
        seen1.view.fast_second,
        now.view.mid_least,
        now.view.mid_second,
        seen2.view.mid_least,
        now.view.slow_least,
        now.view.discord,
        abs(now.view.mid) / mid_usual / (now.view.discord + 0.3),
        # What the neighbours did.
        step_way * (now.their_step + seen1.their_step) / max(abs(now.step), unit),
        _ratio(now.view.their_fast, fast_move, floor),
        _ratio(seen2.view.their_fast, after - habits.fast_level, floor),
        _ratio(now.view.their_mid, mid_move, floor),
        fast_way * seen1.view.their_fast / fast_move_usual,
        mid_way * now.view.their_mid / mid_move_usual,
        max(now.view.their_top, seen1.view.their_top),
        now.view.their_second,
        seen2.view.their_second,
        now.view.their_mid_top,
        now.view.their_mid_second,
        max(now.jumped, seen1.jumped),
        seen2.view.rough,
        now.view.faulty,
        texture.their_unrest,
        texture.their_changes,
        # This hour on other days.
        hour.count,
        hour.step / unit if hour.count else 1.0,
        mid_way * hour.move / mid_move_usual,
        apart_way * hour.mid / mid_usual,
        apart_way * (now.view.slow - hour.slow) / slow_usual,
        # The last jump.
        jump_size / unit,
        jump_size / step_peak,
        jump_size / mid_usual,
        jump_size / swing,
        jump_size / max(jump.roughness_before, floor),
        jump_size / max(texture.long, floor),
        jumped * min(jump.age + 1, 200),
        jumped * jump.sharpness,
        jumped * jump.shared,
        jumped * jump.allies,
        jumped * jump.gap,
        jumped * _ratio(now.view.slow - jump.slow_before, jump.size, floor),
        jumped * _ratio(now.x - jump.level_before, jump.size, floor),
        jumped * side(jump.size, floor) * jump.slow_before / slow_usual,
        float(jump.since_undone),
        # The present stray.
        float(min(stray.age, 300)),
        apart_way * strayed / mid_usual,
        _ratio(now.x - stray.level_before, strayed, floor),
        stray.largest_step / max(stray.farthest, floor),
        stray.largest_step / unit,
        abs(stray.distance) / max(stray.path, floor),
        apart_way * (now.view.mid if now.view.voters else mid_move) / max(stray.farthest, floor),
        _ratio(now.view.fast * stray.age, 6.0 * strayed, floor),
        apart_way * strayed / swing,
        apart_way * stray.pace / max(stray.fastest, 0.1 * floor),
        stray.fastest * stray.age / max(abs(strayed), floor),
        texture.long / max(stray.roughness_before, floor),
        _ratio(stray.area / stray.age, strayed, floor),
        _ratio(stray.pace * stray.age, strayed, floor),
        apart_way * strayed / max(habits.slow.peak, unit),
        min(now.view.mid_least, seen2.view.mid_least) / (now.view.discord + 0.3),
        stray.allies,
        stray.jumped,
        # The node's other channels.
        state.sibling_upset,
        float(min(state.sibling_run, 50)),
        1.0 if state.sibling_untrusted else 0.0,
        # The verdict in force.
        float(min(standing.age + 1, 200)) if standing.untrusted else 0.0,
        apart_way * standing.side if standing.untrusted else 0.0,
        float(standing.since_error),
        float(min(standing.age + 1, 200)) if standing.label == EVENT else 0.0,
        float(standing.since_event),
        abs(now.x - standing.level_before_event) / mid_move_usual if standing.label == EVENT else 0.0,
    ]
