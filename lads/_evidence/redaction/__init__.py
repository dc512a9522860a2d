"""The one place where secrets are hidden from whatever leaves lads, and put back in what returns."""

from lads._evidence.redaction.diffs import without_secret_context
from lads._evidence.redaction.redactor import Redactor, crash_report, holds_placeholder, running_redactor

__all__ = ["Redactor", "crash_report", "holds_placeholder", "running_redactor", "without_secret_context"]
