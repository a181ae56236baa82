// SPDX-License-Identifier: MIT
// An Express server that renders the Markdown that it is sent. Usage: blog.js SOCKET
"use strict";
const express = require("express");
const ejs = require("ejs");
const { marked } = require("marked");

const page = ejs.compile(`<h1><%= title %></h1><%- html %>
<ul><% for (const word of words) { %><li><%= word %></li><% } %></ul>`);

const app = express();
app.post("/render", express.json(), (request, response) => {
  const { title, text } = request.body;
  const words = [...new Set(text.split(/\W+/))].sort().slice(0, 100);
  response.send(page({ title, html: marked.parse(text), words }));
});
app.post("/quit", (request, response) => response.end(() => process.exit()));
app.listen(process.argv[2]);
