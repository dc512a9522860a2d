"""One module for each system outside this process. Each third-party client is imported here and nowhere else."""
