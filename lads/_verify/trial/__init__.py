"""Running objects for real, in scratch namespaces of a cluster that the user named for it."""

from lads._verify.trial.trial import Trial

__all__ = ["Trial"]
