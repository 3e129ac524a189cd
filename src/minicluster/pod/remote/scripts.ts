import accept from "./accept.sh";
import mpiexec from "./mpiexec.sh";
import obey from "./obey.sh";
import remote from "./remote.sh";
import lead from "./remote-lead.sh";
import worker from "./remote-worker.sh";
import requests from "./requests.sh";
import rsh from "./rsh.sh";
import shares from "./shares.sh";

export const remoteScripts = {
  "accept.sh": accept,
  "obey.sh": obey,
  "remote-lead.sh": lead,
  "remote-worker.sh": worker,
  "remote.sh": remote,
  "requests.sh": requests,
  "shares.sh": shares,
};

/** The same, with those that run an MPI launcher through the remote shell. */
export const remoteMpiScripts = { ...remoteScripts, "mpiexec.sh": mpiexec, "rsh.sh": rsh };
