site: yard
uploads:
  maxBytes: "25000000"
  keepDays: 90
