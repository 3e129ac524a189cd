# A Flux instance that stays up, and can grow to four pods.
#   muster run examples/interactive.yaml
#   muster shell interactive -- flux run -N2 mpi-hello
#   kubectl scale minicluster/interactive --replicas=4     (with `muster operator` running)
#   muster shell interactive -- flux shutdown --background
apiVersion: flux-framework.org/v1alpha2
kind: MiniCluster
metadata:
  name: interactive
spec:
  size: 2
  maxSize: 4
  interactive: true
  flux:
    container:
      disable: true
  containers:
    - image: localhost/muster/flux:dev
