import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from twindeck.comms.events import Code
from twindeck.comms.phrases import Phrase, phrase, sentence, verbatim
from twindeck.console import language
from twindeck.console.language import tr
from twindeck.resources import ROOT
from twindeck.twin.alarms.alarm import Alarm
from twindeck.twin.alarms.causes import ADVICE, RULES, wording
from twindeck.twin.diagnosis.finding import Finding
from twindeck.twin.gate.outcome import changes_text
from twindeck.twin.settings import Settings
from twindeck.twin.task.perturbations import TARGETS, parsed

CATALOGUE = ROOT / "translations" / "zh_CN.ts"
TESTS = Path(__file__).parents[1]


@pytest.fixture
def chinese(qapp):
    language.use("zh_CN")
    yield
    language.use("en")


def english_in(text):
    return re.findall(r"\b(?!rad)[A-Za-z]{3,}\b", text, re.ASCII)


def messages(path):
    return {each.findtext("source"): each.find("translation") for each in ElementTree.parse(path).iter("message")}


def test_the_catalogue_has_every_template_of_the_source_finished_and_compiled(tmp_path):
    updated = Path(shutil.copy(CATALOGUE, tmp_path))
    subprocess.run([sys.executable, TESTS.parent / "packaging/update_translations.py", updated], check=True)
    ours = messages(CATALOGUE)
    assert ours.keys() ^ messages(updated).keys() == set(), "run make translations"
    assert [source for source, each in ours.items() if each.get("type") or not each.text] == []
    assert updated.with_suffix(".qm").read_bytes() == CATALOGUE.with_suffix(".qm").read_bytes(), "run make translations"
    assert "Written by a language model" in updated.read_text(encoding="utf-8")


def test_every_translation_keeps_its_placeholders_and_is_found(chinese):
    for source, translation in messages(CATALOGUE).items():
        assert sorted(re.findall(r"%\d", source)) == sorted(re.findall(r"%\d", translation.text or "")), source
        assert tr(Phrase(source)) == translation.text


@pytest.mark.parametrize(("cause", "variant"), ADVICE)
def test_every_alarm_reads_wholly_in_chinese_with_its_figures(chinese, cause, variant):
    for size, joint, rival in ((1.5, None, None), (-0.4, "j2", None), *((2.0, "j2", each) for each in RULES)):
        words = wording(Finding("key", 0.0, cause, joint, size, rival, variant, "v3"))
        alarm = Alarm(1, 0.0, 0.0, cause, "high", "physical", "lag").saying(*words)
        text, english = tr(alarm.words("03:12:07")), alarm.text("03:12:07")
        assert not english_in(text), text
        assert sorted(re.findall(r"\d[\d.:]*\d|\d", text)) == sorted(re.findall(r"\d[\d.:]*\d|\d", english))


def test_every_change_that_a_scenario_can_make_has_its_words(chinese):
    sizes = dict.fromkeys(TARGETS, 0.5)
    text = tr(changes_text(parsed(sizes | {"friction": {"value": 0.5, "on": "j2"}})))
    assert not english_in(text) and text.count("0.5") == len(sizes) and "j2" in text


def test_the_robots_words_are_translated_and_a_users_are_not(chinese):
    refusal = phrase("%1 refused: %2.", phrase("Run"), Code.IS_STOPPED().phrase)
    assert tr(refusal) == "运行被拒绝：机器人已停止：请先复位。"  # noqa: RUF001
    assert tr(sentence(Code.STOPPED_BY("operator").phrase)) == "由 operator 停止。"
    assert tr("Stop") == tr(verbatim("Stop")) == "Stop" != tr(Phrase("Stop"))


@given(st.text("ab %1\\().:,“”\0", max_size=200))
def test_stored_text_that_is_no_template_stays_as_it_is(chinese, text):
    assert tr(Phrase(f"Stop\0{text}")) == f"Stop\0{text}"
    assert tr(Phrase(f"x{text}")) == f"x{text}"


def test_the_report_of_an_old_recording_follows_the_settings_without_a_display(tmp_path):
    Settings(language="zh_CN").write()
    (recording,) = (TESTS / "formats/1/home/incidents").glob("*.mcap")
    headless = {name: value for name, value in os.environ.items() if name not in ("DISPLAY", "QT_QPA_PLATFORM")}
    command = [sys.executable, "-P", "-m", "twindeck.console.cli", "report", recording, tmp_path / "a.html"]
    subprocess.run(command, env=headless, check=True)
    page = (tmp_path / "a.html").read_text(encoding="utf-8")
    assert '<html lang="zh-CN">' in page and "<h2>主要原因</h2>" in page and "（自动）" in page  # noqa: RUF001
