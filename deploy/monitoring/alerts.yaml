# Prometheus rules for an operator that is scraped as the job muster-operator.
groups:
  - name: muster
    rules:
      - alert: MusterHasNoLeader
        expr: absent(leader_election_master_status{job="muster-operator"} == 1)
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: No copy of Muster leads, so nothing new starts and no status changes.
      - alert: MusterPassesFail
        expr: sum by (controller) (rate(controller_runtime_reconcile_errors_total{job="muster-operator"}[5m])) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Passes of the {{ $labels.controller }} controller keep failing. The log names the object.
      - alert: MusterFallsBehind
        expr: max by (controller) (workqueue_depth{job="muster-operator"}) > 100
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Objects queue up for the {{ $labels.controller }} controller.
      - alert: MusterRequestsFail
        expr: |
          sum(rate(rest_client_requests_total{job="muster-operator", code=~"403|429|5.."}[5m]))
            / sum(rate(rest_client_requests_total{job="muster-operator"}[5m])) > 0.1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: The API server refuses or fails over a tenth of Muster's requests.
