kind: ConfigMap
data:
  volcano-controller.conf: |
    networkTopologyDiscovery:
      - {source: label, enabled: true, config: {networkTopologyTypes: {a: [{nodeLabel: rack}, {nodeLabel: host}]}}}
      - source: ufm
        enabled: true
        interval: 10m
        config: {endpoint: ufm.example.com}
        credentials: {secretRef: {name: ufm}}
