// SPDX-License-Identifier: MIT

// Parses, formats and compresses Go sources in several goroutines. Usage: reformat FOLDER FILES
package main

import (
	"compress/gzip"
	"go/format"
	"go/parser"
	"go/token"
	"io"
	"log"
	"os"
	"path/filepath"
	_ "runtime/cgo" // Links with libc, so that a library can be preloaded.
	"strconv"
	"sync"
)

func reformat(path string) error {
	files := token.NewFileSet()
	tree, err := parser.ParseFile(files, path, nil, parser.ParseComments)
	if err != nil {
		return err
	}
	compressor := gzip.NewWriter(io.Discard)
	if err := format.Node(compressor, files, tree); err != nil {
		return err
	}
	return compressor.Close()
}

func main() {
	paths, _ := filepath.Glob(filepath.Join(os.Args[1], "*.go"))
	count, err := strconv.Atoi(os.Args[2])
	if err != nil || len(paths) == 0 {
		log.Fatal("usage: reformat FOLDER FILES")
	}
	queue := make(chan string)
	var workers sync.WaitGroup
	for i := 0; i < 4; i++ {
		workers.Add(1)
		go func() {
			defer workers.Done()
			for path := range queue {
				if err := reformat(path); err != nil {
					log.Fatal(err)
				}
			}
		}()
	}
	for i := 0; i < count; i++ {
		queue <- paths[i%len(paths)]
	}
	close(queue)
	workers.Wait()
}
