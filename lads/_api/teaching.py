"""`lads shots add`: prove a fix, and keep it as a worked example."""

from pathlib import Path

from lads._agent.fix import Trail
from lads._api.fixing import fix_incident
from lads._api.settings import Settings
from lads._clients.cluster import Cluster
from lads._knowledge.shots import save_shot
from lads._knowledge.teaching import shot_of
from lads._values.incidents import Incident
from lads._values.results import Result
from lads._values.runtime import Progress


def add_shot(
    incident: Incident, settings: Settings, folder: Path, *, has_repo: bool, live: Cluster | None, progress: Progress
) -> tuple[Result, Path | None]:
    """The result, and the shot's file if the outcome is `fixed`."""
    trails: list[Trail] = []
    result = fix_incident(incident, settings, has_repo=has_repo, live=live, progress=progress, follow=trails.append)
    if result.outcome != "fixed":
        return result, None
    [trail] = trails
    edited = next(workspace for _, workspace in reversed(trail.steps) if workspace)
    return result, save_shot(shot_of(result.findings, trail.original.objects, edited.objects, trail.redactor), folder)
