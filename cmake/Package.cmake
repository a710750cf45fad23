# One description for the Debian package and the RPM. scripts/package builds both.
set(WG_PACKAGER "wavegauge maintainers <wavegauge@packages.invalid>"
    CACHE STRING "Name and address of whoever answers for the packages")

set(CPACK_GENERATOR DEB RPM)
set(CPACK_PACKAGE_CONTACT ${WG_PACKAGER})
set(CPACK_PACKAGE_VENDOR wavegauge)
set(CPACK_PACKAGE_DESCRIPTION
"wavegauge shows who holds the hardware queues of AMD GPUs, how many waves each
process has in flight, and whether a GPU is oversubscribed, evicting or
stalled. It serves Prometheus metrics, a JSON API and a live page, and comes
with alerting rules and Grafana dashboards.")
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)

# What only a package manager should install, since it knows how to keep an operator's edits.
install(FILES systemd/wavegauge.default RENAME wavegauge DESTINATION /etc/default
        COMPONENT packaged EXCLUDE_FROM_ALL)
string(TIMESTAMP WG_PACKAGE_DATE "%a, %d %b %Y %H:%M:%S +0000" UTC) # heeds SOURCE_DATE_EPOCH
configure_file(packaging/deb/changelog.in changelog @ONLY)
wg_install_compressed(${PROJECT_BINARY_DIR}/changelog ${CMAKE_INSTALL_DOCDIR}
                      COMPONENT packaged EXCLUDE_FROM_ALL)
set(CPACK_INSTALL_CMAKE_PROJECTS
    ${PROJECT_BINARY_DIR} wavegauge ALL /
    ${PROJECT_BINARY_DIR} wavegauge packaged /)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "init-system-helpers (>= 1.52), procps") # ExecReload= runs kill
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS libdrm-common)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA conffiles postinst prerm postrm)
list(TRANSFORM CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA PREPEND ${PROJECT_SOURCE_DIR}/packaging/deb/)

set(CPACK_RPM_FILE_NAME RPM-DEFAULT)
set(CPACK_RPM_PACKAGE_DESCRIPTION ${CPACK_PACKAGE_DESCRIPTION})
set(CPACK_RPM_PACKAGE_GROUP Applications/System)
set(CPACK_RPM_PACKAGE_LICENSE MIT)
set(CPACK_RPM_PACKAGE_RELOCATABLE OFF)
set(CPACK_PACKAGE_RELOCATABLE OFF)
set(CPACK_RPM_PACKAGE_REQUIRES util-linux) # for kill
set(CPACK_RPM_USER_FILELIST "%config(noreplace) /etc/default/wavegauge")
set(CPACK_RPM_EXCLUDE_FROM_AUTO_FILELIST_ADDITION
    /etc/default /usr/lib/systemd /usr/lib/systemd/system /usr/share/bash-completion
    /usr/share/bash-completion/completions /usr/share/man /usr/share/man/man8 /usr/libexec)
set(CPACK_RPM_POST_INSTALL_SCRIPT_FILE ${PROJECT_SOURCE_DIR}/packaging/rpm/post)
set(CPACK_RPM_PRE_UNINSTALL_SCRIPT_FILE ${PROJECT_SOURCE_DIR}/packaging/rpm/preun)
set(CPACK_RPM_POST_UNINSTALL_SCRIPT_FILE ${PROJECT_SOURCE_DIR}/packaging/rpm/postun)

include(CPack)
