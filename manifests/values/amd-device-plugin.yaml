# A list replaces the chart's own, so this begins with what the chart has.
tolerations:
  - {key: CriticalAddonsOnly, operator: Exists}
