site: office
uploads:
  keepDays: 14
