# A nightly backup of the server in infinispan.yaml, to the claim "backups". docs/backups.md says how to run it.
apiVersion: infinispan.org/v2alpha1
kind: Batch
metadata:
  name: cache-backup
spec:
  server:
    url: http://cache:11222
    secretName: cache-login
    image: localhost/muster/infinispan:dev
  volumes:
    backups: { claimName: backups, path: /backups }
  workingDir: /backups
  deadlineSeconds: 3600
  # MUSTER_TIME is when the run was created, so no backup replaces another.
  config: |
    backup create --name=cache-${env.MUSTER_TIME}
    backup get cache-${env.MUSTER_TIME}
    backup delete cache-${env.MUSTER_TIME}
  repeat:
    cron: 0 3 * * *
