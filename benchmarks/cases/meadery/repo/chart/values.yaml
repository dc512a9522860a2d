gateway: http://excise-gateway
premisesId: ""
intervalSeconds: 4
