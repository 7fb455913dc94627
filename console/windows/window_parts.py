"""What the menus act on."""

from collections.abc import Callable
from dataclasses import dataclass

from twindeck.console.actions.export_actions import ExportActions
from twindeck.console.actions.job_actions import JobActions
from twindeck.console.actions.log_actions import LogActions
from twindeck.console.model.session import Session
from twindeck.console.panels.alarms import AlarmsPanel
from twindeck.console.panels.banner import Banner
from twindeck.console.panels.episodes import EpisodesPanel
from twindeck.console.panels.incidents import IncidentsPanel
from twindeck.console.panels.shift_bar import ShiftBar
from twindeck.console.panels.signals import SignalsPanel
from twindeck.console.panels.teleop import TeleopPanel
from twindeck.console.panels.timeline import TimelinePanel
from twindeck.console.panels.tour import TourBar
from twindeck.console.viewport.view import Viewport
from twindeck.console.windows.docks import Docks


@dataclass(frozen=True, kw_only=True)
class WindowParts:
    session: Session
    banner: Banner
    shift_bar: ShiftBar
    viewport: Viewport
    timeline: TimelinePanel
    alarms: AlarmsPanel
    incidents: IncidentsPanel
    episodes: EpisodesPanel
    signals: SignalsPanel
    exports: ExportActions
    teleop: TeleopPanel | None
    tour: TourBar
    docks: Docks
    logs: LogActions
    job_actions: JobActions
    open_beside: Callable[[Session], object]
    find_signal: Callable[[], None]
    toggle_large_plots: Callable[[], None]
    reopen_all: Callable[[], None]
    back_to_fleet: Callable[[], None] | None
