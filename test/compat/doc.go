// Package compat has only tests: that the Go API and the stores of every release still work.
package compat
