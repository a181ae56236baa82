# SPDX-License-Identifier: MIT
# Compiles the BPF programs, if this processor has a header for them, to the bytes in generated/NAME.inc.
# That happens while configuring, so that the linter finds the files too.
find_path(BPF_INCLUDE_DIR bpf/libbpf.h REQUIRED)
target_include_directories(libwhet SYSTEM PRIVATE ${BPF_INCLUDE_DIR})

function(embed_bpf name source_folder)
    set(folder ${PROJECT_SOURCE_DIR}/src/record/sources/${source_folder}/bpf)
    set(source ${folder}/${name}.bpf.c)
    set(facts ${PROJECT_SOURCE_DIR}/src/arch/${CMAKE_SYSTEM_PROCESSOR}/bpf.h)
    set(object ${PROJECT_BINARY_DIR}/generated/${name}.o)
    if(NOT EXISTS ${facts})
        write_bytes(${name})
        return()
    endif()
    foreach(version RANGE 14 24)
        list(APPEND clang_names clang-${version})
    endforeach()
    find_program(BPF_COMPILER NAMES clang ${clang_names} REQUIRED)
    list(TRANSFORM CMAKE_C_IMPLICIT_INCLUDE_DIRECTORIES PREPEND -idirafter OUTPUT_VARIABLE host_headers)
    execute_process(COMMAND ${BPF_COMPILER} -target bpf -O2 -g -Wall -Wextra -Wconversion
                            -ffile-prefix-map=${PROJECT_SOURCE_DIR}=. -fdebug-compilation-dir=.
                            -I${PROJECT_SOURCE_DIR}/src -DARCH_BPF_HEADER="${facts}"
                            -idirafter${BPF_INCLUDE_DIR} ${host_headers} -c ${source} -o ${object}
                    COMMAND_ERROR_IS_FATAL ANY)
    file(GLOB headers ${folder}/*.h ${PROJECT_SOURCE_DIR}/src/runtimes/python/*.h)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source} ${facts} ${headers})
    write_bytes(${name} ${object})
endfunction()
embed_bpf(copier events)
embed_bpf(wakers waits)
