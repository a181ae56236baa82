# SPDX-License-Identifier: MIT
# What is installed and packaged. Both libraries take from the internal one what the public
# functions need, and hide the rest.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

file(GLOB_RECURSE public_headers CONFIGURE_DEPENDS include/*.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${public_headers})
foreach(header ${public_headers})
    file(READ ${header} text)
    string(REGEX MATCHALL "\nWHET_API [^(]+" declarations "${text}")
    list(TRANSFORM declarations REPLACE "^.*[ *\n](whet_[a-z0-9_]+)$" "-Wl,-u,\\1")
    list(APPEND public_roots ${declarations})
endforeach()

# The symbolizer reaches the processors' descriptors, but no public function classifies or
# spells an instruction. Defining the members away spares programs the disassemblers.
foreach(name x86_classify x86_spell i386_classify i386_spell aarch64_spell riscv_spell)
    list(PREPEND public_roots -Wl,--defsym=${name}=0)
endforeach()

add_library(whet_shared SHARED src/base/version.c)
set_target_properties(whet_shared PROPERTIES OUTPUT_NAME whet EXPORT_NAME whet SOVERSION 0
                      VERSION ${PROJECT_VERSION} LINK_DEPENDS ${PROJECT_SOURCE_DIR}/cmake/libwhet.map)
target_include_directories(whet_shared INTERFACE $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(whet_shared PRIVATE libwhet)
target_link_options(whet_shared PRIVATE ${public_roots} -Wl,--as-needed,--no-undefined
                    -Wl,--version-script=${PROJECT_SOURCE_DIR}/cmake/libwhet.map)

# The DWARF microbenchmarks, built as a user's program is: with the public headers and the shared
# library, and without LTO or this project's tuning flags. The second does not inline.
file(GLOB micro_sources CONFIGURE_DEPENDS bench/micro/*.c)
foreach(target whet-micro whet-micro-calls)
    add_executable(${target} EXCLUDE_FROM_ALL ${micro_sources})
    target_include_directories(${target} PRIVATE include)
    target_link_libraries(${target} PRIVATE whet_shared m)
    set_target_properties(${target} PROPERTIES INTERPROCEDURAL_OPTIMIZATION OFF COMPILE_OPTIONS "")
endforeach()
target_compile_definitions(whet-micro-calls PRIVATE WHET_NO_INLINE)

if(CMAKE_INTERPROCEDURAL_OPTIMIZATION)
    set(to_machine_code ${CMAKE_C_COMPILE_OPTIONS_IPO})
    if(CMAKE_C_COMPILER_ID STREQUAL GNU)
        list(APPEND to_machine_code -flinker-output=nolto-rel)
    endif()
endif()
add_custom_command(OUTPUT public/libwhet.a DEPENDS libwhet COMMAND_EXPAND_LISTS VERBATIM
    COMMAND ${CMAKE_C_COMPILER} -r -nostdlib -fPIC ${to_machine_code} ${public_roots}
            $<TARGET_FILE:libwhet> ${IBERTY_LIBRARY} -o public/whet.o
    COMMAND ${CMAKE_OBJCOPY} --wildcard --keep-global-symbol=whet_* public/whet.o
    COMMAND ${CMAKE_AR} rcsD public/libwhet.a public/whet.o)
add_custom_command(OUTPUT man1/whet.1 DEPENDS whet cmake/describe.cmake
    COMMAND ${CMAKE_COMMAND} -DWHET=$<TARGET_FILE:whet> -P ${PROJECT_SOURCE_DIR}/cmake/describe.cmake)
add_custom_target(installables ALL DEPENDS public/libwhet.a man1/whet.1)

set(built ${PROJECT_BINARY_DIR})
file(RELATIVE_PATH prefix_from_pkgconfig ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
list(TRANSFORM codecs PREPEND -l OUTPUT_VARIABLE codec_flags)
list(JOIN codec_flags " " codec_flags)
configure_file(cmake/whet.pc.in whet.pc @ONLY)
configure_file(cmake/whetConfig.cmake.in whetConfig.cmake @ONLY)
write_basic_package_version_file(whetConfigVersion.cmake COMPATIBILITY AnyNewerVersion)

set(links ${CMAKE_INSTALL_LIBEXECDIR}/whet)
file(RELATIVE_PATH command_from_links ${CMAKE_INSTALL_FULL_LIBEXECDIR}/whet ${CMAKE_INSTALL_FULL_BINDIR}/whet)
file(MAKE_DIRECTORY ${built}/public ${built}/links)
foreach(name addr2line llvm-addr2line llvm-symbolizer llvm-profgen)
    file(CREATE_LINK ${command_from_links} ${built}/links/${name} SYMBOLIC)
endforeach()

install(TARGETS whet)
install(TARGETS whet_shared EXPORT whetTargets)
install(FILES ${built}/public/libwhet.a TYPE LIB)
install(DIRECTORY ${built}/links/ DESTINATION ${links})
install(DIRECTORY include/ TYPE INCLUDE)
install(FILES ${built}/whet.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
install(EXPORT whetTargets NAMESPACE whet:: DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/whet)
install(FILES ${built}/whetConfig.cmake ${built}/whetConfigVersion.cmake
        DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/whet)
install(DIRECTORY ${built}/man1 TYPE MAN)
install(FILES ${built}/whet.bash RENAME whet
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES ${built}/_whet DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/${WHET_ZSH_FOLDER})
install(FILES ${built}/whet.fish DESTINATION ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)
install(FILES README.md CHANGELOG.md LICENSE TYPE DOC)
install(DIRECTORY docs examples TYPE DOC PATTERN __pycache__ EXCLUDE)

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_CONTACT "The whet project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Sampling profiler and profile-guided optimization for Linux")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS libbpf1)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
include(CPack)
