profile: production

env:
  - name: KILN_COUNT
    value: "6"
  - name: ANNEAL_PROFILE
    value: soda-lime-slow
  - name: NIGHT_TARIFF
    value: "true"
