pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(wg_test_support STATIC ${support_sources})
target_link_libraries(wg_test_support PUBLIC wg_cli PkgConfig::cmocka)
target_compile_definitions(wg_test_support PUBLIC WG_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

file(GLOB unit_sources CONFIGURE_DEPENDS unit/*/test_*.c scenario/test_*.c)
foreach(source ${unit_sources})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE wg_test_support)
    add_test(NAME ${name} COMMAND ${name})
    set_tests_properties(${name} PROPERTIES LABELS unit TIMEOUT 300)
endforeach()

# Each other kind of test has a directory that describes itself.
file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite ${suites})
    get_filename_component(directory ${suite} DIRECTORY)
    add_subdirectory(${directory})
endforeach()
