"""Usage: unpack.py stable|sid. Prints the directory with that Slurm, to be laid over the root."""

import sys

from rig.downloads import BOOKWORM, Archive

PACKAGES = ["slurmd", "slurmctld", "slurm-client", "slurm-wlm-basic-plugins", "munge"]


def unpack(release):
    if release == "stable":
        return BOOKWORM.unpack("slurm", *PACKAGES, "libmunge2", "libhwloc15", "liblua5.1-0")

    # It brings all its libraries. This system's own programs run on the newer C library too.
    sid, packages = Archive("sid", {"sid": "Debian"}), list(PACKAGES)
    for package in packages:
        packages += [other for other in sid.dependencies(package)
                     if other.startswith(("lib", "zlib")) and other not in packages]
    return sid.unpack("slurm-sid", *packages)


if __name__ == "__main__":
    print(unpack(sys.argv[1]))
