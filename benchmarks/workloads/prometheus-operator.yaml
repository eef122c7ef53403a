shards:
  - apply:
      apiVersion: monitoring.coreos.com/v1
      kind: Prometheus
      metadata: {name: split}
      spec: {shards: 2, ruleSelector: {}}
  - {wait: prometheuses/split, for: condition=Available}
  - apply:
      apiVersion: monitoring.coreos.com/v1
      kind: PrometheusRule
      metadata: {name: down}
      spec: {groups: [{name: down, rules: [{alert: Down, expr: up == 0}]}]}
  - settle: 1s
  - {patch: prometheuses/split, with: {spec: {shards: 1}}}
  - {wait: statefulsets/prometheus-split-shard-1, for: delete}
  - settle: 1s
