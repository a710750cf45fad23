# Adds the files of the live page to wg_daemon, as the table that page.h declares.
file(GLOB wg_page_files CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/assets/*.html
     ${CMAKE_CURRENT_LIST_DIR}/assets/*.css ${CMAKE_CURRENT_LIST_DIR}/assets/*.js
     ${CMAKE_CURRENT_LIST_DIR}/assets/*.svg)
set(wg_page_source ${CMAKE_CURRENT_BINARY_DIR}/page_assets.c)

add_custom_command(
    OUTPUT ${wg_page_source}
    COMMAND ${CMAKE_COMMAND} "-DFILES=${wg_page_files}" -DOUTPUT=${wg_page_source}
            -P ${CMAKE_CURRENT_LIST_DIR}/WriteAssets.cmake
    DEPENDS ${wg_page_files} ${CMAKE_CURRENT_LIST_DIR}/WriteAssets.cmake
    COMMENT "Embedding the live page"
    VERBATIM)
target_sources(wg_daemon PRIVATE ${wg_page_source})
