# Passed first for every environment
env:
  - name: KILN_COUNT
    value: "6"
  - name: ANNEAL_PROFILE
    value: soda-lime-slow
