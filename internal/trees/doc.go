// Package trees works on snapshots by path: it checks paths, keeps sets of them, and
// carries paths from one snapshot to another with their hard links.
package trees
