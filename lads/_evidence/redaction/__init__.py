"""The one place where secrets are hidden from whatever leaves lads, and put back in what returns."""
