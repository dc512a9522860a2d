"""What the API check and the trial share: an incident's objects, made fit for another cluster."""
