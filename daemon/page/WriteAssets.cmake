# Run with cmake -P: writes the list FILES to OUTPUT as C arrays and a table of URL paths.
set(type.html "text/html; charset=utf-8")
set(type.css "text/css; charset=utf-8")
set(type.js "text/javascript; charset=utf-8")
set(type.svg "image/svg+xml")

string(REPEAT "." 32 sixteen_bytes)
set(arrays "")
set(rows "")

foreach(file IN LISTS FILES)
    get_filename_component(name ${file} NAME)
    get_filename_component(extension ${file} LAST_EXT)
    string(MAKE_C_IDENTIFIER "asset_${name}" symbol)

    file(READ ${file} bytes HEX)
    string(REGEX REPLACE "(${sixteen_bytes})" "\\1\n" bytes "${bytes}")
    string(REGEX REPLACE "([0-9a-f][0-9a-f])" "0x\\1," bytes "${bytes}")
    string(APPEND arrays "static const unsigned char ${symbol}[] = {\n${bytes}\n};\n\n")

    if(name STREQUAL "index.html")
        set(path "/")
    else()
        set(path "/assets/${name}")
    endif()
    string(APPEND rows "    {\"${path}\", \"${type${extension}}\", ${symbol}, sizeof(${symbol})},\n")
endforeach()

file(WRITE ${OUTPUT} "/* Generated from daemon/page/assets. */\n#include \"daemon/page/page.h\"\n\n"
     "${arrays}const struct wg_page_asset wg_page_assets[] = {\n${rows}    {NULL, NULL, NULL, 0},\n};\n")
