# A Frisbee Service with a callable, and a Call that runs it twice, one after the other.
apiVersion: frisbee.dev/v1alpha1
kind: Service
metadata:
  name: store
spec:
  terminationGracePeriodSeconds: 0
  containers:
    - name: main
      image: localhost/muster/mpi:dev
      command: [sleep, inf]
  callables:
    ping:
      container: main
      command: [sh, -c, "echo pong from $(hostname)"]
---
apiVersion: frisbee.dev/v1alpha1
kind: Call
metadata:
  name: ping
spec:
  callable: ping
  services: [store, store]
  expect:
    - stdout: ^pong
    - stdout: ^pong
  schedule:
    sequential: true
