// Package lint holds the rules that snap adds to golangci-lint.
//
// They are in rules.go, which gocritic's ruleguard check interprets and no build
// includes. The linter's cache does not notice a change to that file, so run
// `golangci-lint cache clean` after one.
package lint
