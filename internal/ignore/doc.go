// Package ignore decides which paths .gitignore and .snapignore files exclude.
//
// Both have git's syntax and meaning. Names and patterns are bytes, and case matters unless git is set
// to fold it. A match takes time bounded by pattern length times path length.
//
// [Rules] holds the files of one directory and of those above it. A caller that walks real files adds
// each directory with [Rules.Load] on the way down. [Tree] does the same for any path of a stored tree.
// [Outer] is what git applies to the root from outside it.
package ignore
