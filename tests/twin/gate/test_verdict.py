"""No simulation: outcomes are written down, or drawn."""

import math
from collections import Counter
from fractions import Fraction

import numpy as np
import pytest

from twindeck.console.bench.gate_errors import drawn_gates, dropped_in_one
from twindeck.twin.gate import verdict as verdicts
from twindeck.twin.gate.verdict import Paired, judge, trials_wanted

PASSED = "it is not worse by the margin of 5 points"


def scenario(name, both=20, wins=0, losses=0, neither=0, **options):
    pairs = [(True, True)] * both + [(True, False)] * wins + [(False, True)] * losses + [(False, False)] * neither
    return Paired(name, pairs, **options)


def better(count=15):
    """Scenarios that meet every check, and leave room for another one's losses."""
    return [scenario(f"s{index}", both=5, wins=15, nominal=index < 2) for index in range(count)]


def outcome(scenarios, floor=0.9, pybullet=()):
    found = judge(scenarios, floor, pybullet)
    return found.verdict, found.reason, trials_wanted(scenarios, floor, pybullet)


def test_a_flawless_candidate_passes_at_the_first_look():
    flawless = [scenario(str(index), nominal=index < 2) for index in range(16)]
    assert outcome(flawless) == outcome(flawless, pybullet=flawless) == ("pass", PASSED, ({}, {}))


def test_the_interval_stays_within_what_a_difference_of_rates_can_be():
    assert judge([scenario("all lost", both=0, losses=8)], 0.9).low == -1
    assert judge([scenario("all won", both=0, wins=8)], 0.9).high == 1


def test_two_policies_that_never_succeed_fail_the_floor():
    useless = [scenario(str(index), both=0, neither=20, nominal=index < 2) for index in range(16)]
    assert outcome(useless) == ("fail", "the nominal scenarios need 90%, and it has 0 of 40", ({}, {}))
    assert outcome(useless, floor=0.625)[1].startswith("the nominal scenarios need 62.5%")
    assert judge(better()[2:], 0.9).verdict == "inconclusive", "with no nominal scenario, nothing shows the floor"
    assert trials_wanted(better()[2:], 0.9) == ({}, {})


def test_only_a_suspect_scenario_gets_more_trials_until_it_is_decided():
    suspect = "it could be 30 points worse in night"
    assert outcome([*better(), scenario("night", 11, losses=9)]) == ("inconclusive", suspect, ({"night": 40}, {}))
    assert outcome([*better(), scenario("night", 22, losses=18)]) == ("fail", "it is clearly worse in night", ({}, {}))
    assert outcome([*better(), scenario("night", 78, losses=2)]) == ("pass", PASSED, ({}, {}))
    for trials, wanted in ((160, {"night": 320}), (200, {"night": 320}), (319, {"night": 320}), (320, {}), (400, {})):
        night = scenario("night", 0, 2 * trials // 10, 4 * trials // 10, trials - 2 * trials // 10 - 4 * trials // 10)
        assert outcome([*better(), night]) == ("inconclusive", suspect, (wanted, {}))


def test_nothing_more_is_run_once_a_check_has_failed_or_can_no_longer_be_met():
    suspect, failed = scenario("dusk", 11, losses=9), scenario("night", 0, losses=20)
    assert outcome([*better(), suspect, failed]) == ("fail", "it is clearly worse in night", ({}, {}))
    assert trials_wanted([*better(), suspect, scenario("night", 0, 64, 128, 128)], 0.9) == ({}, {})
    both = [*better(), suspect, scenario("night", 34, losses=6)]
    assert outcome(both) == ("inconclusive", "it could be 30 points worse in dusk", ({"dusk": 40, "night": 80}, {}))


def test_an_undecided_floor_gets_more_trials_in_the_nominal_scenarios_that_have_fewest():
    nominal = [scenario("a", 15, neither=5, nominal=True), scenario("b", 35, neither=5, nominal=True)]
    reason = "the nominal scenarios need 90%, and it has 50 of 60, which does not show it"
    assert outcome([*nominal, *better()[2:]]) == ("inconclusive", reason, ({"a": 40}, {}))


def test_a_required_incident_needs_its_success_whatever_the_incumbent_does():
    assert outcome([*better(), scenario("case", 0, neither=20)])[0] == "pass"
    failed = "fail", "case needs 80%, and it has 0 of 20", ({}, {})
    assert outcome([*better(), scenario("case", 0, neither=20, required=0.8)]) == failed
    assert outcome([*better(), scenario("case", 0, wins=15, neither=5, required=0.8)])[::2] == (
        "inconclusive",
        ({"case": 40}, {}),
    )
    assert outcome([*better(), scenario("case", 0, wins=37, neither=3, required=0.8)])[0] == "pass"


def test_pybullet_vetoes_a_pass_and_changes_nothing_else():
    worse, suspect = ([*better(), scenario("night", 20 - losses, losses=losses)] for losses in (20, 9))
    assert outcome(better(), 0.9, worse) == ("inconclusive", "on PyBullet it is clearly worse in night", ({}, {}))
    assert outcome(better(), 0.9, suspect)[::2] == ("inconclusive", ({}, {"night": 40}))
    assert outcome(better(), 0.9, [scenario("a", 10, losses=10), scenario("b", 0, losses=20)])[1] == (
        "on PyBullet it succeeds 75 points less often"
    )
    for ours in (worse, suspect):
        assert outcome(ours, 0.9, worse) == outcome(ours, 0.9, suspect) == outcome(ours, 0.9, better()) == outcome(ours)
    alike = [scenario(str(index), 0, neither=20, nominal=True, required=0.8) for index in range(16)]
    assert outcome(better(), 0.9, alike)[0] == "pass", "that engine is not calibrated, so it only compares"
    assert judge(better(), 0.9, worse).difference == judge(better(), 0.9).difference == 0.75


def first(condition, counts):
    return next((count for count in counts if condition(count)), None)


@pytest.mark.parametrize("others", [3, 15, 40])
def test_one_scenario_is_decided_where_exact_arithmetic_says(others):
    """On both sides of each boundary. The factors are 1 + 0.6 (d + 0.3), and 1 - 0.6 d."""
    drop = Fraction(3, 10)
    for trials in (20, 21, 23, 27, 33, 40, 57, 80, 160, 320):
        for wins in range(0, trials // 3, 1 + trials // 30):
            counts = range(trials - wins + 1)
            doubted = first(lambda n: not ruled_out(drop, wins, trials - wins - n, n, 50), counts)  # noqa: B023
            worse = first(lambda n: Fraction(2, 5) ** wins * Fraction(8, 5) ** n > 50 * (others + 1), counts)  # noqa: B023
            worse = len(counts) if worse is None else worse
            for losses in {doubted - 1, doubted, worse - 1, worse} & set(counts):
                night = scenario("night", trials - wins - losses, wins, losses)
                expected = "fail" if losses >= worse else "inconclusive" if losses >= doubted else "pass"
                assert judge([*better(others), night], 0.9).verdict == expected, (trials, wins, losses)


@pytest.mark.parametrize("needed", ["0.5", "0.8", "0.9", "0.97", "1"])
def test_a_needed_success_rate_is_decided_where_exact_arithmetic_says(needed):
    needed, others = Fraction(needed), better(4)[2:]
    of_failure = (1 - needed) / (1 - needed * Fraction(5, 6))
    for trials in (*range(20, 61), 80, 160, 320):
        odds = [Fraction(6, 5) ** count * of_failure ** (trials - count) for count in range(trials + 1)]
        doubted = first(lambda n: odds[n] >= Fraction(1, 100), range(trials + 1))  # noqa: B023
        met = first(lambda n: odds[n] > 25 and n >= needed * trials, range(trials + 1))  # noqa: B023
        for successes in {doubted - 1, doubted, met - 1, met} - {-1}:
            expected = "pass" if successes >= met else "inconclusive" if successes >= doubted else "fail"
            counts = {"both": successes, "neither": trials - successes}
            as_floor = judge([*others, scenario("a", **counts, nominal=True)], float(needed))
            as_case = judge([*better(2), scenario("a", **counts, required=float(needed))], 0.9)
            assert (as_floor.verdict, as_case.verdict) == (expected, expected), (trials, successes)


def spread(wins, losses, trials):
    """As evenly as may be over 16 scenarios."""
    pairs = [(True, False)] * wins + [(False, True)] * losses + [(True, True)] * (16 * trials - wins - losses)
    return [Paired(str(index), pairs[index::16], nominal=True) for index in range(16)]


def test_the_overall_difference_is_decided_by_its_interval():
    """The reference is the mean and standard error of the differences, with half a pair added to each cell."""
    seen = Counter()
    for wins in range(0, 120, 7):
        for losses in range(max(wins - 30, 0), wins + 60):
            weights, values = np.array([wins + 0.5, losses + 0.5, 1280 - wins - losses + 1]), np.array([1, -1, 0])
            centre = np.average(values, weights=weights)
            error = math.sqrt(np.average((values - centre) ** 2, weights=weights) / weights.sum())
            low, high, surely_worse = centre - 2.33 * error, centre + 2.33 * error, centre + 2.65 * error < 0
            if min(abs(low + 0.05), abs(centre + 2.65 * error)) > 0.002:
                continue
            verdict, reason, (wanted, _) = outcome(scenarios := spread(wins, losses, 80), 0.5)
            found = judge(scenarios, 0.5)
            assert (found.difference, found.low, found.high) == pytest.approx(((wins - losses) / 1280, low, high))
            if low > -0.05:
                assert (verdict, wanted, found.margin) == ("pass", {}, 0.05)
            elif surely_worse:
                assert (verdict, wanted) == ("fail", {}) and reason.endswith("points less often")
            else:
                assert (verdict, reason) == ("inconclusive", "it could be worse by more than the margin")
                assert wanted == {each.name: 160 for each in scenarios}
            seen[verdict, bool(surely_worse)] += 1
    assert len(seen) == 4, "each case, with a pass that is surely worse, but by less than the margin"


def test_extra_trials_of_one_scenario_do_not_weigh_on_the_overall_difference():
    more = Paired("night", [(True, True)] * 20 + [(True, False)] * 300)
    assert judge([scenario("a", nominal=True), more], 0.9).difference == 0


def test_a_candidate_that_never_loses_passes_on_eleven_trials_and_its_floor_on_twenty():
    counts, wanted = {}, dict.fromkeys(range(16), verdicts.FIRST_TRIALS)
    looks = []
    while wanted:
        counts |= wanted
        looks.append(max(wanted.values()))
        scenarios = [scenario(index, count, nominal=index < 1) for index, count in counts.items()]
        wanted, _ = trials_wanted(scenarios, 0.9)
        assert (judge(scenarios, 0.9).verdict == "pass") == (not wanted)
    assert looks == [2, 4, 8, 10, 11, 16, 20] and list(counts.values()) == [20] + [11] * 15


@pytest.mark.parametrize(("trials", "verdict"), [(7, "inconclusive"), (8, "pass")])
def test_however_much_better_it_is_a_pass_takes_eight_trials_of_each_scenario(trials, verdict):
    assert outcome([*better(2), *(scenario(str(index), 0, wins=trials) for index in range(14))])[0] == verdict


@pytest.mark.parametrize(("trials", "verdict"), [(19, "inconclusive"), (20, "pass")])
def test_a_success_rate_is_shown_by_no_fewer_trials_than_a_robot_asks_for(trials, verdict):
    assert outcome([*better()[2:], scenario("a", trials, nominal=True)])[0] == verdict
    assert outcome([*better(), scenario("a", trials, required=0.8)])[0] == verdict


def test_a_clear_failure_is_final_at_the_first_look_and_names_what_was_not_run_in_full():
    hopeless = [scenario(str(index), 1, losses=1) for index in range(16)]
    scenarios = [*hopeless, scenario("done", nominal=True)]
    assert outcome(scenarios) == ("fail", "it succeeds 47 points less often", ({}, {}))
    assert judge(scenarios, 0.9).unfinished == tuple(each.name for each in hopeless)
    assert judge(better(), 0.9).unfinished == judge([*better(), scenario("a", 11, losses=9)], 0.9).unfinished == ()


def ruled_out(shortfall, wins, ties, losses, odds):
    win, tie, loss = (1 + Fraction(3, 5) * (each + shortfall) for each in (1, 0, -1))
    all_in = 0 if losses else 2**wins / (1 - shortfall) ** (wins + ties)
    return max(win**wins * tie**ties * loss**losses, all_in) > odds


@pytest.mark.parametrize("trials", [8, 11, 19])
def test_before_twenty_trials_the_overall_difference_is_decided_where_exact_arithmetic_says(trials):
    """It is the first check, so its objection is the one that is given."""
    for wins in range(0, 30, 3):
        for losses in range(80):
            within = ruled_out(Fraction(1, 20), wins, 16 * trials - wins - losses, losses, 400)
            worse = Fraction(2, 5) ** wins * Fraction(8, 5) ** losses > 200
            reason = judge(spread(wins, losses, trials), 0.1).reason
            found = reason.endswith("by more than the margin"), reason.endswith("less often")
            assert found == (not within and not worse, not within and worse), (wins, losses)


def test_from_twenty_trials_on_the_interval_decides_the_overall_difference():
    doubted = "it could be worse by more than the margin"
    assert [judge(spread(0, 7, trials), 0.1).reason == doubted for trials in (19, 20)] == [True, False]


def test_without_a_loss_one_scenario_is_decided_where_exact_arithmetic_says():
    for trials in range(8, 13):
        for wins in range(4):
            verdict = judge([*better(), scenario("night", trials - wins, wins)], 0.9).verdict
            assert (verdict == "pass") == ruled_out(Fraction(3, 10), wins, trials - wins, 0, 50), (trials, wins)


@pytest.mark.parametrize("paired", [True, False], ids=["paired", "independent"])
@pytest.mark.parametrize("base", [1.0, 0.95, 0.9, 0.8, 0.6])
@pytest.mark.unmutated
def test_the_error_rates(base, paired):
    equal = drawn_gates(base, base, base - 0.1, 300, paired=paired)
    assert equal["fail"] <= 0.05 and equal["inconclusive"] <= 0.02
    assert drawn_gates(dropped_in_one(base), base, base - 0.1, 300, paired=paired)["pass"] < 0.05


@pytest.mark.unmutated
def test_the_error_rates_of_the_floor_and_the_margin():
    assert drawn_gates(0.9, 0.9, 0.9, 300, paired=False)["fail"] <= 0.05, "exactly at the floor"
    assert drawn_gates(0.75, 0.75, 0.9, 300, paired=True)["pass"] < 0.05
    assert drawn_gates(0.85, 0.9, 0.7, 600, paired=False)["pass"] <= 0.05
    assert drawn_gates(0.95, 1.0, 0.7, 600, paired=True)["pass"] <= 0.05
