#!/bin/bash
#SBATCH --nodes=2
printf '#!/bin/sh\necho "$1 on $(hostname)"\n' >tool
chmod +x tool
srun ./tool relative | sort
srun tool "by name" | sort
