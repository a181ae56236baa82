# SPDX-License-Identifier: MIT
# Lists the system calls that the headers name, as rows of a table in generated/calls.inc.
execute_process(COMMAND ${CMAKE_C_COMPILER} -E -dM -include sys/syscall.h -x c /dev/null
                OUTPUT_VARIABLE macros COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "#define SYS_[a-z0-9_]+" calls "${macros}")
list(SORT calls)
list(TRANSFORM calls REPLACE "#define SYS_(.+)" "#ifdef SYS_\\1\n{SYS_\\1, \"\\1\"},\n#endif")
list(JOIN calls "\n" calls)
file(CONFIGURE OUTPUT generated/calls.inc CONTENT "${calls}\n")
