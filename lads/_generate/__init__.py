"""What is particular to intents: reading one, learning the keys that could meet it, and checking that they do."""
