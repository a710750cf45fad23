add_custom_target(lint
    COMMAND ${CMAKE_COMMAND} -E env WG_BUILD_DIR=${PROJECT_BINARY_DIR}
            ${PROJECT_SOURCE_DIR}/scripts/lint
    USES_TERMINAL VERBATIM)

add_custom_target(format
    COMMAND ${PROJECT_SOURCE_DIR}/scripts/lint --fix
    USES_TERMINAL VERBATIM)

add_custom_target(demo
    COMMAND wavegauge --demo --web.listen-address=127.0.0.1:10075
    USES_TERMINAL VERBATIM)
