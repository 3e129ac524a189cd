/**
 * A `podTemplate` that copies an MPI from another image into the main container of `c`. That image's `mpi-hello` is
 * then `<prefix>/bin/other-hello`.
 */
export function borrowMpi(image, prefix) {
  const script = `cp -a ${prefix}/. /copy && cp /usr/local/bin/mpi-hello /copy/bin/other-hello`;
  const mountAt = (mountPath) => [{ name: "borrowed", mountPath }];
  return {
    spec: {
      volumes: [{ name: "borrowed", emptyDir: {} }],
      initContainers: [
        { name: "borrow", image, command: ["sh", "-c", script], volumeMounts: mountAt("/copy") },
      ],
      containers: [{ name: "c", volumeMounts: mountAt(prefix) }],
    },
  };
}
