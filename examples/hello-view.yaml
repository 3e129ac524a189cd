# The same job from an image without Flux, which is copied in from a view image.
apiVersion: flux-framework.org/v1alpha2
kind: MiniCluster
metadata:
  name: hello-view
spec:
  size: 4
  tasks: 4
  logging:
    quiet: true
  flux:
    container:
      image: localhost/muster/flux-view:dev
  containers:
    - image: localhost/muster/flux-app:dev
      command: mpi-hello
