install(TARGETS wavegauge)
install(TARGETS wavegauge-client DESTINATION ${CMAKE_INSTALL_LIBEXECDIR}/wavegauge)
install(PROGRAMS packaging/slurm/slurm-allocation packaging/slurm/slurm-health-check
        DESTINATION ${CMAKE_INSTALL_LIBEXECDIR}/wavegauge)

# The unit names the program by its full path, and the prefix is only final when installing.
install(CODE "
    get_filename_component(WG_PROGRAM \"${CMAKE_INSTALL_BINDIR}/wavegauge\" ABSOLUTE
                           BASE_DIR \"\${CMAKE_INSTALL_PREFIX}/\")
    configure_file(\"${PROJECT_SOURCE_DIR}/systemd/wavegauge.service.in\"
                   \"${PROJECT_BINARY_DIR}/wavegauge.service\" @ONLY)")
install(FILES ${PROJECT_BINARY_DIR}/wavegauge.service systemd/wavegauge.socket
        DESTINATION lib/systemd/system)

# Without a name or a time in the file, so that packages can be reproduced.
function(wg_install_compressed source destination)
    get_filename_component(name ${source} NAME)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source})
    execute_process(COMMAND gzip -9 --no-name INPUT_FILE ${source}
                    OUTPUT_FILE ${PROJECT_BINARY_DIR}/${name}.gz RESULT_VARIABLE failure)
    if(failure)
        message(FATAL_ERROR "gzip could not compress ${source}: ${failure}")
    endif()
    install(FILES ${PROJECT_BINARY_DIR}/${name}.gz DESTINATION ${destination} ${ARGN})
endfunction()

wg_install_compressed(${PROJECT_SOURCE_DIR}/packaging/wavegauge.8 ${CMAKE_INSTALL_MANDIR}/man8)
install(FILES packaging/completion.bash RENAME wavegauge
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)

install(DIRECTORY dashboards/ DESTINATION ${CMAKE_INSTALL_DATADIR}/wavegauge
        FILES_MATCHING PATTERN "*.json" PATTERN "*.yml"
        PATTERN generator EXCLUDE PATTERN tests EXCLUDE)
install(DIRECTORY docs systemd/examples DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES README.md CHANGELOG.md DESTINATION ${CMAKE_INSTALL_DOCDIR} OPTIONAL)
install(FILES LICENSE RENAME copyright DESTINATION ${CMAKE_INSTALL_DOCDIR})

include(${CMAKE_CURRENT_LIST_DIR}/Package.cmake)
