// Package fork has what sets a fork apart from a plain copy of a directory.
//
// [Links] keeps its symlinks from leading back to the original, and [Ties] finds the files that still name that.
// [Changed] finds the private files that only the fork has. A [Temp] is a place for a fork that will be thrown away,
// and a [Stage] takes one from each recorded state of the directory to the next.
package fork
