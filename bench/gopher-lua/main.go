// SPDX-License-Identifier: MIT

// Runs a Lua script with two numbers as globals. Usage: gopher-lua SCRIPT SEED ROUNDS
package main

import (
	"log"
	"os"
	"strconv"

	lua "github.com/yuin/gopher-lua"
)

func main() {
	if len(os.Args) != 4 {
		log.Fatal("usage: gopher-lua SCRIPT SEED ROUNDS")
	}
	state := lua.NewState()
	for i, name := range []string{"seed", "rounds"} {
		value, err := strconv.Atoi(os.Args[2+i])
		if err != nil {
			log.Fatal(err)
		}
		state.SetGlobal(name, lua.LNumber(value))
	}
	if err := state.DoFile(os.Args[1]); err != nil {
		log.Fatal(err)
	}
}
