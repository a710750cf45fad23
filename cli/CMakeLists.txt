# Each of the two programs finds the other by these paths, so the installed tree can be moved.
set(client_dir ${CMAKE_INSTALL_FULL_LIBEXECDIR}/wavegauge)
file(RELATIVE_PATH main_to_client ${CMAKE_INSTALL_FULL_BINDIR} ${client_dir})
file(RELATIVE_PATH client_to_main ${client_dir} ${CMAKE_INSTALL_FULL_BINDIR})

add_library(wg_usage STATIC usage/command_line.c usage/demo.c usage/flags.c usage/programs.c)
target_compile_definitions(wg_usage PRIVATE
    WG_MAIN_TO_CLIENT="${main_to_client}" WG_CLIENT_TO_MAIN="${client_to_main}")
target_link_libraries(wg_usage PUBLIC wg_base)
if(WG_DEMO)
    target_link_libraries(wg_usage PUBLIC wg_sim)
else()
    target_sources(wg_usage PRIVATE usage/no_simulator.c)
endif()

file(GLOB sources CONFIGURE_DEPENDS *.c run/*.c)
list(FILTER sources EXCLUDE REGEX "/main\\.c$")
add_library(wg_cli STATIC ${sources})
target_link_libraries(wg_cli PUBLIC wg_usage wg_daemon wg_printing)

add_executable(wavegauge main.c)
target_link_libraries(wavegauge PRIVATE wg_cli)
set_target_properties(wavegauge PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

add_subdirectory(clients)
add_dependencies(wavegauge wavegauge-client)
