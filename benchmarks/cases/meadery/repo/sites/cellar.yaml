premisesId: 004217
intervalSeconds: 3
