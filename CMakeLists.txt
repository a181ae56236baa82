# SPDX-License-Identifier: MIT
cmake_minimum_required(VERSION 3.25)
project(whet VERSION 0.1.0 LANGUAGES C)

option(WHET_TESTS "Build the tests" OFF)
option(WHET_FUZZ "Build the fuzzer" OFF)
set(WHET_ZSH_FOLDER vendor-completions CACHE STRING "In share/zsh; outside Debian, site-functions")
if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_C_FLAGS AND NOT CMAKE_CROSSCOMPILING)
    set(CMAKE_BUILD_TYPE RelWithDebInfo)
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wconversion -Wshadow -Wstrict-prototypes -Wmissing-prototypes
                    -Wvla)
# Loading both ends of a cursor as one vector stalls behind the store that just moved it.
add_compile_options(-fno-tree-slp-vectorize)

find_package(Threads REQUIRED)
# These go by name, so that the static command gets the archive beside each shared library.
set(codecs deflate lzma zstd z)
foreach(name ${codecs} bz2)
    find_library(${name}_LIBRARY ${name} REQUIRED)
    cmake_path(GET ${name}_LIBRARY PARENT_PATH folder)
    link_directories(${folder})
endforeach()
find_library(IBERTY_LIBRARY iberty REQUIRED)
find_library(ZYDIS_LIBRARY Zydis REQUIRED)
find_library(CAPSTONE_LIBRARY NAMES libcapstone.a capstone REQUIRED)
foreach(header Zydis/Zydis.h bzlib.h capstone/capstone.h libdeflate.h xxhash.h)
    cmake_path(GET header STEM name)
    find_path(${name}_INCLUDE_DIR ${header} REQUIRED)
    list(APPEND dependency_headers ${${name}_INCLUDE_DIR})
endforeach()

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS src/*.c)
file(GLOB_RECURSE command_sources CONFIGURE_DEPENDS src/cli/*.c)
list(REMOVE_ITEM library_sources ${command_sources})
list(FILTER library_sources EXCLUDE REGEX "\\.bpf\\.c$")
list(FILTER command_sources EXCLUDE REGEX /main.c$)
# Run-ahead interprets the host's own code, so only the host's folder of it is built.
file(GLOB interpreter_sources CONFIGURE_DEPENDS src/runahead/${CMAKE_SYSTEM_PROCESSOR}/*.c)
list(FILTER library_sources EXCLUDE REGEX "/src/runahead/([a-z0-9_]+/[a-z0-9_]+|unsupported)\\.c$")
if(NOT interpreter_sources)
    set(interpreter_sources src/runahead/unsupported.c)
endif()

add_library(libwhet STATIC ${library_sources} ${interpreter_sources})
set_target_properties(libwhet PROPERTIES OUTPUT_NAME whet)
target_include_directories(libwhet PUBLIC include src)
target_include_directories(libwhet SYSTEM PUBLIC ${dependency_headers})
target_compile_definitions(libwhet PUBLIC WHET_VERSION="${PROJECT_VERSION}")
target_link_libraries(libwhet PUBLIC ${CAPSTONE_LIBRARY} ${IBERTY_LIBRARY}
                      ${ZYDIS_LIBRARY} ${codecs} bz2 Threads::Threads m ${CMAKE_DL_LIBS})

# Makes NAME.inc, with the bytes of the files that follow, for an array.
function(write_bytes name)
    foreach(path ${ARGN})
        file(READ ${path} part HEX)
        string(APPEND digits ${part})
    endforeach()
    string(REGEX REPLACE "(..)" "0x\\1," bytes "${digits}")
    file(CONFIGURE OUTPUT generated/${name}.inc CONTENT "${bytes}\n")
endfunction()

function(embed name)
    list(TRANSFORM ARGN PREPEND src/view/)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ARGN})
    write_bytes(${name} ${ARGN})
endfunction()
embed(flame.js flame/flame.js)
embed(viewer.html viewer/page.html)
embed(viewer.css viewer/style.css)
set(viewer_scripts text data samples scope boxes graph timeline choice figures tables details calls keys main)
list(TRANSFORM viewer_scripts REPLACE ".+" "viewer/\\0.js")
embed(viewer.js ${viewer_scripts})
include(cmake/bpf.cmake)
include(cmake/calls.cmake)
target_include_directories(libwhet PRIVATE ${PROJECT_BINARY_DIR}/generated)

add_library(whet_commands STATIC ${command_sources})
target_link_libraries(whet_commands PUBLIC libwhet)
add_executable(whet src/cli/main.c)
target_link_libraries(whet PRIVATE whet_commands)

# For scripts/build-static. The two files that load libraries are compiled again to do without.
add_executable(whet-static EXCLUDE_FROM_ALL src/cli/main.c src/elf/search/debuginfod.c
               src/record/sources/libbpf.c)
target_compile_definitions(whet-static PRIVATE WHET_STATIC)
target_link_libraries(whet-static PRIVATE whet_commands bpf elf ${codecs})
target_link_options(whet-static PRIVATE -static-pie -Wl,--fatal-warnings)
set_target_properties(whet-static PROPERTIES SKIP_BUILD_RPATH ON)

add_library(whet_jobs STATIC EXCLUDE_FROM_ALL fuzz/job.c fuzz/deflate.c fuzz/expression.c
            fuzz/graphs.c fuzz/interpreter.c fuzz/runtimes.c)
target_link_libraries(whet_jobs PUBLIC whet_commands)
if(WHET_FUZZ)
    add_executable(whet-fuzz fuzz/main.c)
    target_link_libraries(whet-fuzz PRIVATE whet_jobs)
    target_link_options(whet-fuzz PRIVATE -fsanitize=fuzzer -Wl,--wrap=file_map,--wrap=pool_open)
endif()

add_executable(whet-inflate-floor EXCLUDE_FROM_ALL bench/inflate_floor.c)
target_link_libraries(whet-inflate-floor PRIVATE libwhet)

add_executable(whet-floor EXCLUDE_FROM_ALL bench/floor.c)
target_link_libraries(whet-floor PRIVATE libwhet)

add_executable(whet-jfr-threads EXCLUDE_FROM_ALL bench/flight/count_threads.c)
target_link_libraries(whet-jfr-threads PRIVATE libwhet)

# The oracles of running ahead, which the tests of another processor run under emulation.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
    set(oracles tests/aarch64/check_bursts.c tests/aarch64/check_forms.c bench/check_trace.c)
    foreach(source ${oracles})
        string(REGEX REPLACE ".*_(.+)\\.c" "\\1" name ${source})
        add_executable(whet-check-${name} EXCLUDE_FROM_ALL ${source} src/elf/search/debuginfod.c)
        target_compile_definitions(whet-check-${name} PRIVATE WHET_STATIC)
        target_link_libraries(whet-check-${name} PRIVATE libwhet)
        target_link_options(whet-check-${name} PRIVATE -static)
    endforeach()
endif()

if(WHET_TESTS)
    # The examples of the public API. Tests find each on PATH as example_NAME.
    file(GLOB examples CONFIGURE_DEPENDS examples/dwarf*.c examples/feedback*.c examples/jfr*.c
         examples/symbolize*.c)
    foreach(source ${examples})
        get_filename_component(name ${source} NAME_WE)
        add_executable(example_${name} ${source})
        target_link_libraries(example_${name} PRIVATE libwhet)
    endforeach()

    enable_testing()
    add_subdirectory(tests)
elseif(NOT WHET_FUZZ AND NOT CMAKE_CROSSCOMPILING)
    include(cmake/install.cmake)
endif()
