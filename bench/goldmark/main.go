// SPDX-License-Identifier: MIT

// Renders Markdown documents, with form feeds between them, as HTML. Usage: goldmark FILE ROUNDS
package main

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"log"
	"os"
	"strconv"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/renderer/html"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: goldmark FILE ROUNDS")
	}
	text, err := os.ReadFile(os.Args[1])
	check(err)
	rounds, err := strconv.Atoi(os.Args[2])
	check(err)
	dialects := []goldmark.Markdown{
		goldmark.New(),
		goldmark.New(goldmark.WithExtensions(extension.GFM)),
		goldmark.New(
			goldmark.WithExtensions(extension.Table, extension.Footnote,
				extension.DefinitionList, extension.Typographer),
			goldmark.WithParserOptions(parser.WithAutoHeadingID()),
			goldmark.WithRendererOptions(html.WithUnsafe())),
	}
	checksum := crc32.NewIEEE()
	for ; rounds > 0; rounds-- {
		for _, document := range bytes.Split(text, []byte("\f")) {
			for _, dialect := range dialects {
				check(dialect.Convert(document, checksum))
			}
		}
	}
	fmt.Printf("%08x\n", checksum.Sum32())
}
