// SPDX-License-Identifier: MIT

// A server that renders and compresses the text that it is sent, and profiles itself meanwhile.
// Usage: blog SOCKET PROFILE
package main

import (
	"compress/gzip"
	"encoding/json"
	"html/template"
	"log"
	"net"
	"net/http"
	"os"
	"regexp"
	"runtime"
	"runtime/pprof"
	"sort"
)

var (
	word = regexp.MustCompile(`[A-Z]\w+`)
	page = template.Must(template.New("").Parse(
		`<h1>{{.Title}}</h1>{{.Text}}<ul>{{range .Words}}<li>{{.}}</li>{{end}}</ul>`))
)

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func render(response http.ResponseWriter, request *http.Request) {
	var post struct {
		Title, Text string
		Words       []string
	}
	must(json.NewDecoder(request.Body).Decode(&post))
	post.Words = word.FindAllString(post.Text, -1)
	sort.Strings(post.Words)
	packer := gzip.NewWriter(response)
	must(page.Execute(packer, post))
	must(packer.Close())
}

func main() {
	listener, err := net.Listen("unix", os.Args[1])
	must(err)
	profile, err := os.Create(os.Args[2])
	must(err)
	runtime.SetCPUProfileRate(250) // Go's timers fire only at the kernel's ticks.
	must(pprof.StartCPUProfile(profile))
	quit := make(chan bool)
	http.HandleFunc("/render", render)
	http.HandleFunc("/quit", func(http.ResponseWriter, *http.Request) { close(quit) })
	go func() { must(http.Serve(listener, nil)) }()
	<-quit
	pprof.StopCPUProfile()
}
