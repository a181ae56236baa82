// SPDX-License-Identifier: MIT
module goldmark

go 1.21

require github.com/yuin/goldmark v1.7.8
