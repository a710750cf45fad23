foreach(package libcurl ncursesw)
    pkg_check_modules(${package} REQUIRED IMPORTED_TARGET GLOBAL ${package})
endforeach()

add_subdirectory(kubelet)
wg_add_layer(wg_clients wg_printing wg_usage wg_explain wg_protocols
             PkgConfig::jansson PkgConfig::libcurl PkgConfig::ncursesw)

# `run` prints its report as `job` does, in the program that has neither libcurl nor ncurses.
set(printing job/compare.c job/print.c table.c terminal_text.c)
add_library(wg_printing STATIC ${printing})
target_link_libraries(wg_printing PUBLIC wg_explain)
list(TRANSFORM printing PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
get_target_property(sources wg_clients SOURCES)
list(REMOVE_ITEM sources ${printing})
set_target_properties(wg_clients PROPERTIES SOURCES "${sources}")

add_executable(wavegauge-client main.c)
target_link_libraries(wavegauge-client PRIVATE wg_clients)
set_target_properties(wavegauge-client PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
