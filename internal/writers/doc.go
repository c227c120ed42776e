// Package writers finds the processes that hold files open for writing.
//
// When such a file is replaced or deleted, the process goes on writing to the old
// one, which no longer has a name, and all that it writes from then on is lost.
//
// So a restore calls [Find] on the files that it would replace. On Linux, Find tries for a read lease on
// each, which is cheap, and searches /proc only for those that may have a writer. Elsewhere it finds nothing.
package writers
