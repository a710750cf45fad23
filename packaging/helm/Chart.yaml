apiVersion: v2
name: wavegauge
description: GPU scheduler telemetry for Prometheus
type: application
version: 0.2.0
appVersion: 0.2.0
keywords: [amd, gpu, prometheus]
