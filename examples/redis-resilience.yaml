# Loads a Redis primary, kills its pod, and checks that the replica has every key. In the sandbox:
#   muster sandbox up --with redis
#   muster run --sandbox examples/redis-resilience.yaml
apiVersion: frisbee.dev/v1alpha1
kind: Template
metadata:
  name: redis
spec:
  inputs:
    parameters: { replicaof: "no one" }
  service:
    terminationGracePeriodSeconds: 2
    containers:
      - name: main
        image: localhost/muster/redis:dev
        command:
          [
            sh,
            -c,
            "exec redis-server --protected-mode no --save '' --repl-diskless-sync-delay 0 --dir /tmp --replicaof {{.inputs.parameters.replicaof}}",
          ]
        ports: [{ containerPort: 6379 }]
        readinessProbe:
          tcpSocket: { port: 6379 }
          periodSeconds: 1
---
apiVersion: frisbee.dev/v1alpha1
kind: Scenario
metadata:
  name: resilience
spec:
  actions:
    - name: primary
      action: Service
      service: { templateRef: redis }
      # The kill makes this Service fail.
      tolerate: { failedJobs: 1 }

    - name: replica
      action: Service
      depends: { ready: [primary] }
      service:
        templateRef: redis
        inputs: [{ replicaof: primary 6379 }]

    - name: load
      action: Call
      depends: { ready: [primary, replica] }
      timeout: 3m
      call:
        services: [primary]
        command:
          - sh
          - -ec
          - |
            until redis-cli info replication | grep -q state=online; do sleep 0.2; done
            seq 10000 | sed 's/.*/SET key:& value:&/' | redis-cli --pipe
            printf 'SET loaded yes\nWAIT 1 0\n' | redis-cli
            echo "keys $(redis-cli dbsize)"
        expect:
          - stdout: 'keys (?P<KEYS>\d+)'

    - name: kill
      action: Chaos
      depends: { success: [load] }
      chaos:
        templateRef: frisbee.system.chaos.pod.kill
        inputs: [{ target: primary }]

    - name: check
      action: Call
      depends: { success: [kill] }
      use: [load]
      call:
        services: [replica]
        command:
          - sh
          - -ec
          - |
            redis-cli replicaof no one
            test "$(redis-cli dbsize)" = "$KEYS"
            redis-cli get key:10000
        expect:
          - stdout: value:10000

    - name: teardown
      action: Delete
      depends: { finished: [check] }
      delete: { jobs: [primary, replica] }
