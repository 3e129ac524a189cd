# A backup, every night, in each pod labelled app=db, two at a time. It needs `muster operator`.
apiVersion: frisbee.dev/v1alpha1
kind: Call
metadata:
  name: backup
spec:
  selector:
    matchLabels:
      app: db
  command: [sh, -c, "cp -a /data /backup/$(date +%F) && echo saved"]
  expect:
    - stdout: saved
  concurrency: 2
  timeout: 30m
  repeat:
    cron: CRON_TZ=Europe/Athens 30 2 * * *
    historyLimit: 14
