# Debian's interpreter comes first: one from a version manager would not see its packages.
find_program(WG_PYTHON python3 HINTS /usr/bin REQUIRED)

# One test that runs pytest on a file or a directory, with tests/e2e/harness on the path.
function(wg_add_pytest name label path)
    set(environment
        WG_BUILD_DIR=${PROJECT_BINARY_DIR}
        PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/e2e
        PYTHONDONTWRITEBYTECODE=1
        PYTEST_DISABLE_PLUGIN_AUTOLOAD=1)
    add_test(NAME ${name} COMMAND ${WG_PYTHON} -m pytest -q -ra -p no:cacheprovider ${path})
    set_tests_properties(${name} PROPERTIES
        LABELS ${label}
        TIMEOUT 600
        ENVIRONMENT "${environment}"
        ENVIRONMENT_MODIFICATION PATH=path_list_append:${PROJECT_SOURCE_DIR}/build/tools/usr/bin
        SKIP_REGULAR_EXPRESSION "(^|\n)[0-9]+ skipped in ")
endfunction()

# One test for each file of the calling directory, so that they run side by side.
function(wg_add_pytests label)
    file(GLOB files CONFIGURE_DEPENDS test_*.py)
    foreach(file ${files})
        get_filename_component(name ${file} NAME_WE)
        string(REGEX REPLACE "^test" ${label} name ${name})
        wg_add_pytest(${name} ${label} ${file})
    endforeach()
endfunction()
