// Package lazy puts off work that would otherwise be done at the start of every command.
package lazy

import (
	"regexp"
	"sync"
)

// Regexp is [regexp.MustCompile] for a variable of a package. It compiles the expression when that is first used.
func Regexp(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}
