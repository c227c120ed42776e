// Package bundle frames a store's objects and log records as one checked stream.
//
// A bundle is a header, a compressed run of records, and a hash of all that came before. Each record is a
// [Type], a length and that many bytes. [Write] and [Read] both stream, and apply the same limits.
// What the records mean is their caller's business. docs/format.md has the byte layout.
package bundle
