apiVersion: v2
name: muster
description: A batch scheduler for shared GPU clusters on Kubernetes
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.33.0-0"
keywords: [batch, gpu, kueue, scheduler]
annotations:
  artifacthub.io/license: Apache-2.0
