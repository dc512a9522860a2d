apiVersion: v2
name: kiln-scheduler
description: Plans firings and annealing runs
version: 0.8.1
