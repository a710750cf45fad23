# shellcheck shell=bash
# What a build needs where there is no apt. Nobody has tried these names on a real system.

RPM_COMMON="gcc make cmake gzip systemd-devel libdrm-devel libmicrohttpd-devel libdeflate-devel
            libyaml-devel libxcrypt-devel libcurl-devel ncurses-devel libnghttp2-devel
            uthash-devel"

declare -A RPM_PACKAGES=(
    [dnf build]="$RPM_COMMON pkgconf-pkg-config gnutls-devel jansson-devel sqlite-devel
                 protobuf-c-devel protobuf-c-compiler elfutils-libelf-devel libstdc++-static"
    [dnf package]="file rpm-build"
    [zypper build]="$RPM_COMMON pkg-config libgnutls-devel libjansson-devel sqlite3-devel
                    libprotobuf-c-devel protobuf-c libelf-devel libstdc++-devel"
    [zypper package]="file rpm-build"
)

declare -A RPM_REPOSITORIES=(
    [dnf]="On RHEL, some of them are in CodeReady Builder (CRB) and EPEL."
    [zypper]="On SLES, some of them are in the Development Tools module and Package Hub."
)

# Usage: install_without_apt PURPOSE...
install_without_apt() {
    local manager=none purpose package missing=()

    ! command -v zypper >/dev/null || manager=zypper
    ! command -v dnf >/dev/null || manager=dnf
    for purpose; do
        if [[ -z ${RPM_PACKAGES[$manager $purpose]-} ]]; then
            say "Make sure that you have the equivalents of Debian's ${PACKAGES[$purpose]}"
        fi
        for package in ${RPM_PACKAGES[$manager $purpose]-}; do
            rpm --query --quiet --whatprovides "$package" || missing+=("$package")
        done
    done
    ((${#missing[@]} > 0)) || return 0

    say "Installing missing packages with $manager. These names are untried: ${missing[*]}"
    as_root "$manager" install -y "${missing[@]}" >&2 && return
    say "$manager could not install them. ${RPM_REPOSITORIES[$manager]}"
    say "The tarball needs none of them: see docs/install.md."
    return 1
}
