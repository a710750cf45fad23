# shellcheck shell=bash
# The Debian 12 packages that the scripts need, by purpose, and how they get here.

declare -A PACKAGES=(
    [build]="gcc g++ libc6-dev cmake ninja-build pkgconf libcrypt-dev libdeflate-dev libdrm-dev
             libgnutls28-dev libjansson-dev libmicrohttpd-dev libsystemd-dev libyaml-dev
             libcurl4-gnutls-dev libncurses-dev libnghttp2-dev libprotobuf-c-dev
             protobuf-c-compiler libelf-dev libsqlite3-dev uthash-dev"
    [test]="libcmocka-dev libfuse3-dev fuse3 git xz-utils python3-cryptography python3-jsonschema
            python3-psutil python3-pytest python3-yaml systemd-journal-remote
            iproute2 jq tmux openapi-specification protobuf-compiler python3-grpcio
            python3-protobuf"
    [bench]="gdb"
    [browser]="chromium chromium-driver python3-selenium"
    [lint]="clang-format clang-tidy flake8 git groff-base mypy shellcheck systemd"
    [node]="npm"
    [clang]="clang libclang-rt-dev"
    [package]="dpkg-dev file rpm"
    [tarball]="binutils file jq patchelf"
    [driver]="cpio debian-archive-keyring iproute2 libelf1 make patchelf qemu-system-x86 systemd"
    [kernel]="bc bison flex xz-utils"
    [image]="binutils jq xz-utils"
    [kubernetes]="iproute2 mmdebstrap openssl python3-grpcio skopeo"
    [system]="lintian mmdebstrap systemd-container"
    [slurm]="iproute2 libdbus-1-3 libjson-c5 liblz4-1 libnuma1 libreadline8"
)

# shellcheck source=scripts/other-systems.sh
source "$(dirname "${BASH_SOURCE[0]}")/other-systems.sh"

export CACHE_DIR=${XDG_CACHE_HOME:-~/.cache}/wavegauge

# Debian starts and enables these on installation, so they are only unpacked, below build/.
SERVERS=(prometheus prometheus-alertmanager)
TOOLS_DIR=$PWD/build/tools
export PATH=$PATH:$TOOLS_DIR/usr/bin

say() {
    printf '==> %s\n' "$*" >&2
}

as_root() {
    if ((EUID == 0)); then
        "$@"
    elif command -v sudo >/dev/null; then
        sudo "$@"
    else
        say "This needs root, and there is no sudo. As root, run: $*"
        return 1
    fi
}

update_package_lists() {
    [[ -z ${package_lists_updated-} ]] || return 0
    package_lists_updated=1
    as_root apt-get update -qq >&2 || say "Could not update every package list; going on."
}

is_installed() {
    # Node.js often comes from elsewhere, and then Debian's npm would conflict with it.
    if [[ $1 == npm ]]; then
        command -v npm >/dev/null
    else
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null) == installed* ]]
    fi
}

# Usage: install_packages PURPOSE...
install_packages() {
    local purpose package missing=()

    if ! command -v apt-get >/dev/null; then
        install_without_apt "$@"
        return
    fi

    for purpose; do
        for package in ${PACKAGES[$purpose]}; do
            is_installed "$package" || missing+=("$package")
        done
    done
    ((${#missing[@]} > 0)) || return 0

    say "Installing missing packages: ${missing[*]}"
    update_package_lists
    as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get install -qq --yes --no-install-recommends "${missing[@]}" >/dev/null
}

unpack_servers() {
    local server templates=/usr/share/prometheus/alertmanager

    command -v apt-get >/dev/null || return 0
    for server in "${SERVERS[@]}"; do
        command -v "$server" >/dev/null && continue
        say "Unpacking $server into build/tools; it is not installed as a service."
        update_package_lists
        mkdir -p "$TOOLS_DIR"
        (cd "$TOOLS_DIR" && apt-get download -qq -o APT::Sandbox::User=root "$server")
        dpkg-deb --extract "$TOOLS_DIR/$server"_*.deb "$TOOLS_DIR"
        rm "$TOOLS_DIR/$server"_*.deb
    done

    # Debian's Alertmanager does not start without its templates, at a path that is compiled in.
    if [[ -d $TOOLS_DIR$templates && ! -e $templates/default.tmpl ]]; then
        say "Copying Alertmanager's templates to $templates."
        as_root install -D -m 644 -t "$templates" "$TOOLS_DIR$templates"/*.tmpl
    fi
}

install_node_modules() {
    [[ node_modules/.package-lock.json -nt package-lock.json ]] && return 0
    say "Installing the JavaScript linters into node_modules."
    npm ci --ignore-scripts --no-audit --no-fund --loglevel=error
}
