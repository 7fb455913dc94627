"""No simulation: outcomes are written down, or drawn."""

import math
from collections import Counter
from fractions import Fraction

import numpy as np
import pytest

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
    win, tie, loss = (Fraction(each, 100) for each in (178, 118, 58))
    for trials in (20, 21, 23, 27, 33, 40, 57, 80, 160, 320):
        for wins in range(0, trials // 3, 1 + trials // 30):
            counts = range(trials - wins + 1)
            doubted = first(lambda n: win**wins * tie ** (trials - wins - n) * loss**n <= 25, counts)  # noqa: B023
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


def gates(candidate, incumbent, floor, paired, repeats):
    """Whole gates of 16 scenarios. ``paired`` outcomes share their draw, as if the seed alone decided them."""
    random, verdicts = np.random.default_rng(0), Counter()
    rates = np.stack(np.broadcast_arrays(candidate, incumbent), axis=-1).reshape(-1, 1, 2)
    for _ in range(repeats):
        draws = random.random((16, 320, 1 if paired else 2)) < rates
        counts, wanted = {}, dict.fromkeys(range(16), 20)
        while wanted:
            counts |= wanted
            scenarios = [Paired(index, draws[index, :count].tolist(), index < 2) for index, count in counts.items()]
            wanted, _ = trials_wanted(scenarios, floor)
        verdicts[judge(scenarios, floor).verdict] += 1 / repeats
    return verdicts


@pytest.mark.parametrize("paired", [True, False], ids=["paired", "independent"])
@pytest.mark.parametrize("base", [1.0, 0.95, 0.9, 0.8, 0.6])
@pytest.mark.unmutated
def test_the_error_rates(base, paired):
    equal = gates(base, base, base - 0.1, paired, 300)
    assert equal["fail"] <= 0.05 and equal["inconclusive"] <= 0.02
    dropped = np.where(np.arange(16) == 7, base - 0.3, base)
    assert gates(dropped, base, base - 0.1, paired, 300)["pass"] < 0.05


@pytest.mark.unmutated
def test_the_error_rates_of_the_floor_and_the_margin():
    assert gates(0.9, 0.9, 0.9, False, 300)["fail"] <= 0.05, "exactly at the floor"
    assert gates(0.75, 0.75, 0.9, True, 300)["pass"] < 0.05
    assert gates(0.85, 0.9, 0.7, False, 600)["pass"] <= 0.05
