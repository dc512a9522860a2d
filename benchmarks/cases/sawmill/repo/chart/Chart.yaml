apiVersion: v2
name: drawings
description: Upload service for cutting drawings
version: 0.9.4
