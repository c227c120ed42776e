// Package compat has only tests: that the Go API and the stores of every release still work.
//
// The API is listed from its types, a line for each name, and compared with
// testdata/promises/go.txt. A store, a bundle and a working directory's pointer that a
// release wrote are frozen in testdata/format-1, beside the ids and checksums that they must give.
// Later formats are frozen with their checkpoints, and so is a bucket of each format.
package compat
