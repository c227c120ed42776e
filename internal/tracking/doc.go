// Package tracking records where the labels of remotes were last seen, and reads what their logs show.
//
// A commit is dropped when a remote's label once had it and no longer does, as after a reset or a
// forced push. A clone that still has it looks merely ahead, so a plain pull would keep it and a plain
// push would bring it back. The log of the tracking label tells the two apart.
package tracking
