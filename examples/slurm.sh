#!/usr/bin/env bash
#SBATCH --job-name=yoke
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=4
#SBATCH --gpus-per-node=4
#SBATCH --cpus-per-task=16
#SBATCH --time=01:00:00
#SBATCH --signal=TERM@120
#
# Runs a yoke command with one rank for each GPU:   sbatch slurm.sh solve A.mtx --rhs b.npy -o x.npy
# Set the counts above to your nodes'. Every rank sees all its node's GPUs, and Yoke shares them out.
# Two minutes before the time limit the ranks get SIGTERM, on which a flow or a training writes its checkpoint.
set -euo pipefail

# Some versions of srun do not inherit --cpus-per-task. Add --mpi=pmix if that is not your site's default.
srun --cpus-per-task="$SLURM_CPUS_PER_TASK" --cpu-bind=cores yoke "$@"
