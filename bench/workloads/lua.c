// SPDX-License-Identifier: MIT
// Runs a Lua script with two integers as its arguments. Usage: lua SCRIPT SEED SIZE
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

// Declared here so that this file can be linted without Lua's sources.
typedef struct lua_State lua_State;
lua_State *luaL_newstate(void);
void luaL_openlibs(lua_State *lua);
int luaL_loadfilex(lua_State *lua, const char *path, const char *mode);
void lua_pushinteger(lua_State *lua, long long value);
int lua_pcallk(lua_State *lua, int arguments, int results, int handler, intptr_t context,
               int (*resume)(lua_State *, int, intptr_t));
const char *lua_tolstring(lua_State *lua, int index, size_t *length);
void lua_close(lua_State *lua);

int main(int argc, char **argv)
{
    if (argc != 4) {
        fputs("usage: lua SCRIPT SEED SIZE\n", stderr);
        return 2;
    }
    lua_State *lua = luaL_newstate();
    if (!lua)
        return 1;
    luaL_openlibs(lua);
    int failed = luaL_loadfilex(lua, argv[1], "t");
    if (!failed) {
        lua_pushinteger(lua, strtoll(argv[2], NULL, 10));
        lua_pushinteger(lua, strtoll(argv[3], NULL, 10));
        failed = lua_pcallk(lua, 2, 0, 0, 0, NULL);
    }
    if (failed)
        fprintf(stderr, "lua: %s\n", lua_tolstring(lua, -1, NULL));
    lua_close(lua);
    return failed != 0;
}
