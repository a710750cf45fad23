# One entry, because the files share a clone, its packages and a container.
wg_add_pytest(system system ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(system PROPERTIES TIMEOUT 1200)
