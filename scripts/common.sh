# shellcheck shell=bash
# What every script starts with. It moves to the top of the source tree.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# shellcheck source=scripts/packages.sh
source scripts/packages.sh

# Usage: build PRESET [TARGET...]
build() {
    local preset=$1

    shift
    say "Building in build/$preset"
    cmake --preset "$preset" --log-level=WARNING >/dev/null
    cmake --build --preset "$preset" --target "${@:-all}" -- --quiet >&2
}
