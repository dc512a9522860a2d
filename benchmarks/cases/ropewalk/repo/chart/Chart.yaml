apiVersion: v2
name: order-queue
version: 1.3.0
