# Restores the file restore.zip of the claim "backups". docs/backups.md says how to run it.
apiVersion: infinispan.org/v2alpha1
kind: Batch
metadata:
  name: cache-restore
spec:
  server:
    url: http://cache:11222
    secretName: cache-login
    image: localhost/muster/infinispan:dev
  volumes:
    backups: { claimName: backups, path: /backups, readOnly: true }
  config: |
    backup restore --upload-backup /backups/restore.zip
    describe counters/visits
