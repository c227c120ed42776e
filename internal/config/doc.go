// Package config reads and writes snap's settings, which are kept in TOML files.
//
// Keys are written "section.name", in any letter case. An unknown key or a bad
// value is an error, so that a misspelt sandbox setting cannot pass unnoticed.
//
// [Load] lays files over the defaults to give [Settings]. [Set] and [Unset] change one key in
// one file, and keep its comments and layout. A new setting is a field of Settings and a row in keys.go.
package config
