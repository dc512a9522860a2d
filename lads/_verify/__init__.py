"""The ladder of checks that an edit must survive. None of them trusts the model."""
