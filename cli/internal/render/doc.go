// Package render presents commits and changes, for the commands that show history.
//
// A [DiffView] says which forms of a diff are wanted: names, a histogram or a patch.
// A [CommitView] adds the commit's header and the names that stand at it. Each prints text
// to a [term.Output], or returns the same facts for JSON. A [Graph] draws in the margin of a log.
//
// The views are plain structs, which package cli fills from flags.
package render
