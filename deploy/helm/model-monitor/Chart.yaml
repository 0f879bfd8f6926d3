apiVersion: v2
name: model-monitor
description: Monitors regression models from the predictions and actuals in a SQL database
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.27.0-0"
