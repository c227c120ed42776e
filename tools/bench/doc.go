// Command bench measures snap beside its peers, in turn and on the same data, and
// prints medians, spread, peak memory and ratios. `make bench` runs it.
//
// A benchmark is one piece of work, and a contender is one program's way to do it: shell
// scripts to prepare, to do the work, and to check that it was done. The contenders take
// turns, so that a busy machine slows them alike, and each is reported as a ratio to the first.
//
// The scripts run in one scratch folder. They find the binary in $SNAP, and this program in
// $BENCH, which with arguments does for them what a shell cannot.
package main
