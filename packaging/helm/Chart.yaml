apiVersion: v2
name: wavegauge
description: GPU scheduler telemetry for Prometheus
type: application
version: 0.3.0
appVersion: 0.3.0
keywords: [amd, gpu, prometheus]
