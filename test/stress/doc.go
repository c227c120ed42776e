// Package stress holds only tests. They put a whole store through kills, power
// cuts, failing disks, damaged files and gc beside writers, and require that
// nothing acknowledged is lost.
//
// Counts are small unless SNAP_STRESS=1, which `make stress` sets.
package stress
