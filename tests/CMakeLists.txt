# SPDX-License-Identifier: MIT
# Each LAYER/test_NAME.c is one program, which CTest knows as LAYER/NAME.
find_package(PkgConfig REQUIRED)
pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC .)
target_compile_definitions(test_support PRIVATE
    WHET_SOURCE_DIR="${PROJECT_SOURCE_DIR}" WHET_BINARY_DIR="${PROJECT_BINARY_DIR}")
target_link_libraries(test_support PUBLIC libwhet PkgConfig::CMOCKA)

file(GLOB tests CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */test_*.c)
foreach(source ${tests})
    string(REGEX REPLACE "/test_(.*)\\.c$" "/\\1" name ${source})
    string(REPLACE "/" "_" target test_${name})
    add_executable(${target} ${source})
    target_link_libraries(${target} PRIVATE test_support)
    add_dependencies(${target} whet)
    add_test(NAME ${name} COMMAND ${target})
    set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77)
    # Tests that sample a live program need the processors to themselves.
    if(name MATCHES "^(record/|aarch64/machine)")
        set_tests_properties(${name} PROPERTIES RUN_SERIAL ON)
    endif()
endforeach()

target_link_libraries(test_cli_settings PRIVATE whet_commands)
target_link_libraries(test_cli_faults PRIVATE whet_jobs)
target_link_options(test_cli_faults PRIVATE
                    -Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=reallocarray,--wrap=mmap)
