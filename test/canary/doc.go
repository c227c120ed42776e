// Package canary holds only tests. They plant marked bytes in private files and in credentials, use snap
// as a person and an agent would, and then search everything that can leave the machine for the marks.
//
// A search that finds nothing proves nothing by itself. So a tracked file carries a mark too, which
// each search must find, and the private store must turn out to hold the others.
//
// The snap that they run is the test binary itself: see TestMain.
package canary
