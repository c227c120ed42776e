// Package attrtree stores directories exactly: with any name, whole modes, times and extended attributes.
//
// It adds no kind of object. A directory is an ordinary tree, in which the file "%" holds a row of
// attributes for each name, and a name that no tree may have gets a "%" in front. So chunking, packs
// and gc work on it unchanged.
//
// Such a tree goes with a snapshot. It has the content of the paths that the snapshot leaves out. For a
// tracked path it has only a row, and only if the snapshot does not say it all. A [View] reads the two as one.
package attrtree
