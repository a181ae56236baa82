# SPDX-License-Identifier: MIT
# Lists the system calls that the headers name, as rows of a table in generated/calls.inc. Those of
# x86's 32-bit programs go to generated/narrow_calls.inc.
execute_process(COMMAND ${CMAKE_C_COMPILER} -E -dM -include sys/syscall.h -x c /dev/null
                OUTPUT_VARIABLE macros COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "#define SYS_[a-z0-9_]+" calls "${macros}")
list(SORT calls)
list(TRANSFORM calls REPLACE "#define SYS_(.+)" "#ifdef SYS_\\1\n{SYS_\\1, \"\\1\"},\n#endif")
list(JOIN calls "\n" calls)
file(CONFIGURE OUTPUT generated/calls.inc CONTENT "${calls}\n")

set(macros "")
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
    execute_process(COMMAND ${CMAKE_C_COMPILER} -E -dM -include asm/unistd_32.h -x c /dev/null
                    OUTPUT_VARIABLE macros COMMAND_ERROR_IS_FATAL ANY)
endif()
string(REGEX MATCHALL "#define __NR_[a-z0-9_]+ [0-9]+" calls "${macros}")
list(SORT calls)
list(TRANSFORM calls REPLACE "#define __NR_(.+) (.+)" "{\\2, \"\\1\"},")
list(JOIN calls "\n" calls)
file(CONFIGURE OUTPUT generated/narrow_calls.inc CONTENT "${calls}\n")
