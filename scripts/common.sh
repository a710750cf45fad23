# shellcheck shell=bash
# What every script starts with. It moves to the top of the source tree.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# shellcheck source=scripts/packages.sh
source scripts/packages.sh

# Usage: build PRESET [TARGET...]. Scripts that run side by side take turns in a build directory.
build() {
    local preset=$1

    shift
    say "Building in build/$preset"
    mkdir -p build
    flock "build/$preset.lock" cmake --preset "$preset" --log-level=WARNING >/dev/null
    flock "build/$preset.lock" cmake --build --preset "$preset" --target "${@:-all}" -- --quiet >&2
}

# Usage: build_release DIRECTORY [CMAKE_OPTION...]
# What the release preset builds, but with any CMake from 3.18 on, and with or without Ninja.
build_release() {
    local directory=$1 generator="Unix Makefiles"

    ! command -v ninja >/dev/null || generator=Ninja
    say "Building in $directory"
    CMAKE_GENERATOR=$generator cmake -S . -B "$directory" --log-level=WARNING \
        -DCMAKE_BUILD_TYPE=Release -DBUILD_TESTING=OFF "${@:2}" >/dev/null
    cmake --build "$directory" --parallel "$(nproc)" >&2
}
