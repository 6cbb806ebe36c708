groups:
  - name: unletter
    rules:
      # It looks back, so that it also fires for a job that has died and serves nothing.
      - alert: TrainingStalled
        expr: >-
          last_over_time(unletter_progress[1h]) < 1
          unless changes(unletter_step[3m]) > 0
        for: 2m
        labels: {severity: warning}
        annotations: {summary: An unfinished run has taken no step for five minutes.}
      - alert: LossNotFinite
        expr: last_over_time(unletter_non_finite_loss[1h]) == 1 or max_over_time(unletter_non_finite_loss[10m]) == 1
        labels: {severity: critical}
        annotations: {summary: The loss is no longer finite. Lower learning_rate and resume.}
