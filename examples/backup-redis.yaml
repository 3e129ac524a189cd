# A Redis server, and a nightly backup of it to the claim "backups". docs/backups.md says how to run it.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: redis
spec:
  serviceName: redis
  selector:
    matchLabels: { app: redis }
  template:
    metadata:
      labels: { app: redis }
    spec:
      containers:
        - name: redis
          image: localhost/muster/redis:dev
          command: [redis-server, --dir, /data]
          readinessProbe:
            exec: { command: [redis-cli, dbsize] }
            periodSeconds: 2
          volumeMounts:
            - { name: storage, mountPath: /data, subPath: redis }
            - { name: storage, mountPath: /backups }
      volumes:
        - name: storage
          persistentVolumeClaim: { claimName: backups }
---
apiVersion: frisbee.dev/v1alpha1
kind: Call
metadata:
  name: redis-backup
spec:
  selector:
    matchLabels: { app: redis }
  pick: one
  notReady: Wait
  startTimeout: 10m
  durable: true
  timeout: 1h
  retries: 2
  # A file gets its name only once it is whole.
  command:
    - sh
    - -ec
    - |
      file=/backups/redis-$(date +%Y%m%dT%H%M%S).rdb
      redis-cli --rdb "$file.part"
      redis-check-rdb "$file.part"
      mv "$file.part" "$file"
      echo "saved $file"
  repeat:
    cron: 30 2 * * *
