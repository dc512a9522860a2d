"""`lads serve`: alerts in, pull requests out."""
