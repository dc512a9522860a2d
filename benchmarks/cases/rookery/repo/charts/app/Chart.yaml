apiVersion: v2
name: app
description: One chart for all the small things
version: 1.6.0
