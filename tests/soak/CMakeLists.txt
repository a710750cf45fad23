add_executable(ailing_daemon ailing_daemon.c ailing_io.c)
target_link_libraries(ailing_daemon PRIVATE wg_cli)

wg_add_pytests(soak)
