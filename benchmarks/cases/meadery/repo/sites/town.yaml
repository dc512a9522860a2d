premisesId: 310958
