"""What a team has told lads to leave alone, and how many pull requests it will take."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from fnmatch import fnmatchcase
from itertools import takewhile

from lads._clients.forges import Forge
from lads._deliver.pulls.branches import PREFIX
from lads._values.objects import Ref, Resource
from lads._values.results import Pull

ANNOTATION = "lads.dev/ignore"


@dataclass(frozen=True)
class Rules:
    ignore: Sequence[str]
    allowed_paths: Sequence[str]
    max_open: int
    max_per_hour: int

    def ignoring(self, target: Ref, fault: str, objects: Iterable[Resource]) -> str:
        """Why this is to be left alone, or nothing. A rule is namespace[/kind[/name]][:fault], with wildcards."""
        for rule in self.ignore:
            place, _, faults = rule.lower().partition(":")
            patterns = (*(*place.split("/"), "", "")[:3], faults)
            facts = (target.namespace, target.kind.lower(), target.name, fault)
            if all(fnmatchcase(fact, pattern.strip() or "*") for fact, pattern in zip(facts, patterns, strict=True)):
                return f"the ignore rule {rule} covers {target}"
        holders = (target, Ref("Namespace", target.namespace))
        for item in objects:
            if item.ref in holders and str(item.get("metadata", "annotations", ANNOTATION)).lower() == "true":
                return f"{item.ref} has the annotation {ANNOTATION}"
        return ""

    def forbidding(self, files: Iterable[str]) -> str:
        """Paths are from the top of the repository. A folder allows all that is in it."""
        folders = [path.replace("\\", "/").removeprefix("./").strip("/") for path in self.allowed_paths]
        patterns = [pattern for folder in folders for pattern in (folder, f"{folder}/*" if folder.strip(".") else "*")]
        outside = [file for file in files if patterns and not any(fnmatchcase(file, each) for each in patterns)]
        return f"{outside[0]} is outside the allowed paths" if outside else ""

    def limiting(self, forge: Forge, open_pulls: Sequence[Pull]) -> str:
        """Counted on the forge, so that the limits hold across runs and machines."""
        if len(open_pulls) >= self.max_open:
            return f"{len(open_pulls)} pull requests of lads are open, and max_open is {self.max_open}"
        since = datetime.now(UTC) - timedelta(hours=1)
        recent = sum(
            pull.branch.startswith(PREFIX) for pull in takewhile(lambda pull: pull.created > since, forge.pulls())
        )
        if recent >= self.max_per_hour:
            return f"lads has opened {recent} pull requests in the last hour, and max_per_hour is {self.max_per_hour}"
        return ""
