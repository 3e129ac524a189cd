# The operator's image. None is published: docs/operations.md says how to build one.
image: ""
imagePullSecret: ""

# Serve only the release's namespace.
namespaced: false
controllers: [minicluster, call, service, batch, scenario, template, cluster, chaos, cascade]

# The CRDs, the policies that guard them, and the users' roles. A cluster has one set, which outlives the
# release. Turn this off if `muster install` or another release has installed them.
crds: true

replicas: 2
resources:
  requests: { cpu: 100m, memory: 128Mi }
  limits: { memory: 1Gi }
nodeSelector: {}
tolerations: []
priorityClassName: ""
podAnnotations: {}

# Where an operator for every namespace has its Lease. All such operators in a cluster must agree on it.
leaseNamespace: kube-system
leaseSeconds: 15

clusterDomain: ""

# Where Frisbee Services with ingressPort are published. Nothing is published without a domain.
ingressDomain: ""
ingressClass: ""

# For promql conditions. The Secret's key `token` is a bearer token.
prometheusUrl: ""
prometheusTokenSecret: ""
