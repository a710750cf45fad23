# shellcheck shell=bash
# What the commands of this directory start with.

# shellcheck source=scripts/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../../scripts/common.sh"

install_packages build test driver
build dev wavegauge
export PYTHONPATH=$PWD/tests/e2e:$PWD/tests/driver PYTHONDONTWRITEBYTECODE=1
