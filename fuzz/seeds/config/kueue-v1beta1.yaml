apiVersion: config.kueue.x-k8s.io/v1beta1
kind: Configuration
waitForPodsReady: {enable: true, timeout: 10m}
fairSharing: {enable: true}
queueVisibility: {updateIntervalSeconds: 5}
---
restartCost: 1m
