# SPDX-License-Identifier: MIT
# Compiles this processor's BPF programs, if it has any, to the bytes in generated/copier.inc.
# That happens while configuring, so that the linter finds the file too.
find_path(BPF_INCLUDE_DIR bpf/libbpf.h REQUIRED)
target_include_directories(libwhet SYSTEM PRIVATE ${BPF_INCLUDE_DIR})

set(bpf_folder ${PROJECT_SOURCE_DIR}/src/record/sources/events/bpf)
set(bpf_source ${bpf_folder}/${CMAKE_SYSTEM_PROCESSOR}.bpf.c)
set(bpf_object ${PROJECT_BINARY_DIR}/generated/copier.o)
if(EXISTS ${bpf_source})
    foreach(version RANGE 14 24)
        list(APPEND clang_names clang-${version})
    endforeach()
    find_program(BPF_COMPILER NAMES clang ${clang_names} REQUIRED)
    list(TRANSFORM CMAKE_C_IMPLICIT_INCLUDE_DIRECTORIES PREPEND -idirafter OUTPUT_VARIABLE host_headers)
    execute_process(COMMAND ${BPF_COMPILER} -target bpf -O2 -g -Wall -Wextra -Wconversion
                            -ffile-prefix-map=${PROJECT_SOURCE_DIR}=. -fdebug-compilation-dir=.
                            -I${PROJECT_SOURCE_DIR}/src
                            -idirafter${BPF_INCLUDE_DIR} ${host_headers} -c ${bpf_source} -o ${bpf_object}
                    COMMAND_ERROR_IS_FATAL ANY)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${bpf_source} ${bpf_folder}/shared.h)
    write_bytes(copier ${bpf_object})
else()
    write_bytes(copier)
endif()
