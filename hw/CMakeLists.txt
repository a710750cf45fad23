# The static C++ runtime gives its demangler alone, so that no process has to map the rest.
wg_add_layer(wg_hw wg_base PkgConfig::libdrm PkgConfig::jansson PkgConfig::libelf -l:libstdc++.a
             ${CMAKE_DL_LIBS})
