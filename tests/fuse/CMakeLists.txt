# Without libfuse the tests find no server, and skip; in CI they fail.
pkg_check_modules(fuse3 IMPORTED_TARGET fuse3)
if(fuse3_FOUND)
    add_executable(fuse_node node.c file_system.c captured.c)
    target_link_libraries(fuse_node PRIVATE wg_test_support PkgConfig::fuse3)
endif()

wg_add_pytests(fuse)
