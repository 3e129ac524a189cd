#!/bin/bash
# Prints a banner and activates the image's MPI, as the ENTRYPOINTs of NVIDIA's and Spack's images do.
echo "== banner =="
export PATH=$PATH:/opt/mpich/bin ACTIVATED=yes
# A test sets this variable to have the ENTRYPOINT treat its arguments in some other way.
eval "${ENTRYPOINT_LINE:-exec \"\$@\"}"
