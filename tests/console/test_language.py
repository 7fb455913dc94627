import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from twindeck.console import language
from twindeck.console.language import tr
from twindeck.console.model.tour import STEPS
from twindeck.resources import ROOT
from twindeck.twin.alarms.alarm import Alarm
from twindeck.twin.alarms.causes import _WORDS, RULES, wording
from twindeck.twin.diagnosis.finding import Finding
from twindeck.twin.fidelity.metrics import METRICS

CATALOGUE = ROOT / "translations" / "zh_CN.ts"


@pytest.fixture
def chinese(qapp):
    language.use("zh_CN")
    yield
    language.use("en")


def english_in(text):
    return re.findall(r"\b(?!Ctrl|Wilson|exp)[A-Za-z]{3,}\b", text, re.ASCII)


@pytest.mark.parametrize(("cause", "variant"), _WORDS)
def test_every_alarm_reads_wholly_in_chinese_with_its_figures(chinese, cause, variant):
    for size, joint, rival in ((1.5, None, None), (-0.4, "j2", None), *((2.0, "j2", each) for each in RULES)):
        words = wording(Finding("key", 0.0, cause, joint, size, rival, variant, "v3"))
        text = Alarm(1, 0.0, 0.0, cause, "high", "physical", "lag", *words).text("03:12:07")
        assert not english_in(tr(f"▲ {text}")), text
        assert sorted(re.findall(r"\d[\d.:]*\d|\d", tr(text))) == sorted(re.findall(r"\d[\d.:]*\d|\d", text))


def test_the_tour_and_the_metrics_are_translated(chinese):
    texts = [each for step in STEPS for each in (step.text, step.button)]
    texts += [
        each for metric in METRICS.values() if metric.layer != "timing" for each in (metric.title, metric.meaning)
    ]
    assert [text for text in texts if english_in(tr(text))] == []


def test_the_robots_words_are_translated_and_a_users_are_not(chinese):
    assert tr("Run refused: the robot is stopped: Reset first.") == "运行被拒绝：机器人已停止：请先复位。"  # noqa: RUF001
    assert tr("Note: “Stop at the left”").endswith("“Stop at the left”")
    assert tr("some words that come at the end of nothing known") == "some words that come at the end of nothing known"


@given(st.text("ab %1\\().:,“”", max_size=200))
def test_text_with_no_known_phrase_stays_as_it_is(chinese, text):
    assert re.findall(r"\w+", tr(text)) == re.findall(r"\w+", text)


def test_the_compiled_catalogue_is_current_and_keeps_every_placeholder(tmp_path):
    compiler = Path(sys.executable).with_name("pyside6-lrelease")
    subprocess.run([compiler, "-silent", CATALOGUE, "-qm", tmp_path / "new.qm"], check=True)
    assert (tmp_path / "new.qm").read_bytes() == CATALOGUE.with_suffix(".qm").read_bytes()
    for source, translation in ElementTree.parse(CATALOGUE).iter("message"):
        assert sorted(re.findall(r"%\d", source.text)) == sorted(re.findall(r"%\d", translation.text)), source.text
