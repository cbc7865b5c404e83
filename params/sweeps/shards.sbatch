#!/bin/bash
# A Slurm job array in which task K runs shard K of a grid's N shards. Submit it from the study's
# folder, which every node must see, in a shell where docxfer is installed:
#
#   sbatch --array=1-N params/sweeps/shards.sbatch GRID N [-p NAME VALUE ...]
#
# Add your cluster's partition and time limit. A task that ends early resumes if it is submitted
# again with the same N, as in --array=3,5.
#SBATCH --job-name=docxfer --gpus=1 --cpus-per-task=4 --mem=32G --requeue
set -euo pipefail

grid=${1:?Give the grid} shards=${2:?Give the number of shards}
shift 2
shard=$SLURM_ARRAY_TASK_ID
mkdir -p sweeps
exec papermill notebooks/sweep.ipynb "sweeps/$(basename "$grid" .yaml)-$shard.ipynb" \
  --no-progress-bar -p grid "$grid" -p shard "$shard/$shards" "$@"
