# SPDX-License-Identifier: MIT
# Has the command WHET write its manual pages and completions, in the current folder.
function(describe path)
    execute_process(COMMAND ${WHET} describe --to ${ARGN} OUTPUT_FILE ${path} COMMAND_ERROR_IS_FATAL ANY)
endfunction()

file(MAKE_DIRECTORY man1)
describe(man1/whet.1 man)
file(STRINGS man1/whet.1 references REGEX "^\\.BR whet")
foreach(reference ${references})
    string(REGEX MATCH "-([a-z0-9]+)" match ${reference})
    describe(man1/whet-${CMAKE_MATCH_1}.1 man ${CMAKE_MATCH_1})
endforeach()
describe(whet.bash bash)
describe(_whet zsh)
describe(whet.fish fish)
