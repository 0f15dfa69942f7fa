#!/usr/bin/env bash
# Usage: tools/oclgrind.sh BUILD_FOLDER
# Runs the OpenCL kernels' tests in Oclgrind, and fails if it sees a race, a stray access or a misuse of the API.
# The resident recurrence is left out: its workgroups poll each other's writes, which is a race by Oclgrind's rules.
set -euo pipefail

oclgrind=$(command -v oclgrind) || { echo "This needs Oclgrind, which Debian has as oclgrind." >&2; exit 1; }
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
find "$(dirname "$oclgrind")"/../lib* -maxdepth 2 -name liboclgrind-rt-icd.so -print -quit > "$scratch/oclgrind.icd"
export OCL_ICD_VENDORS=$scratch RECURRA_CACHE_BYTES=0 OCLGRIND_DATA_RACES=1 OCLGRIND_CHECK_API=1

# Oclgrind's compiler is not thread-safe, and on one core Recurra compiles one kernel at a time.
core=$(python -c "import os; print(min(os.sched_getaffinity(0)))")
check() {
  OCLGRIND_LOG=$scratch/log taskset -c "$core" "$@"
  if [ -s "$scratch/log" ]; then
    cat "$scratch/log"
    exit 1
  fi
}

check "$1/tests/cpp/gpu_kernels_test" --gtest_filter='*opencl*:-*IsExact*'
# Optimised, these integer formulas become intrinsics that Oclgrind cannot interpret.
OCLGRIND_BUILD_OPTIONS=-cl-opt-disable check "$1/tests/cpp/gpu_kernels_test" --gtest_filter='*IsExact*opencl*'
check python -m pytest tests/test_recurrence.py -k "opencl and not resident"
echo "Oclgrind found nothing."
