"""Finding the docs and worked examples that bear on a finding."""
