// Package layout names every path in a store's folder, and says what class of file is there.
//
// Nothing else joins a store's path to a name. docs/format.md describes each file's bytes.
package layout
