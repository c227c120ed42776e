// Package stress holds only tests. They put a whole store through kills, power
// cuts, failing disks, damaged files and gc beside writers, and require that
// nothing acknowledged is lost.
//
// A site is a folder that holds a store and a working directory, and a session is one
// process's use of it. A session records each commit that snap acknowledges, with a
// digest of what it should hold, and an audit later opens the store afresh and reads
// them all. An operation, such as a merge, can be interrupted and run again: each kind
// of failure is tried on the same table of operations. A second table has those that put
// private files at stake, where the test is that the whole directory can be brought back.
// The other private_ files spoil, fill, collect and share the private store.
//
// A process that is to be killed is the test binary itself, in one of the roles of TestMain.
//
// Counts are small unless SNAP_STRESS=1, which `make stress` sets.
package stress
