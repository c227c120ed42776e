// Package likegit types the same commands into git and snap, and requires the same results.
//
// With SNAP_STRESS set it runs many more seeds.
package likegit
