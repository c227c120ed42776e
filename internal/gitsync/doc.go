// Package gitsync carries out an import from git or an export to it.
//
// Package gitbridge converts the objects. This one chooses the names, asks the policy, moves labels and
// branches, and after an import of a working directory's own checkout joins the two histories.
package gitsync
