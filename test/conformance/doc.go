// Package conformance has only tests: that a store behaves the same in a folder, in a
// bucket and behind a server, and that several machines can share the last two.
//
// A fixture is one store. Each call of its open method stands for another machine, with
// an empty cache. The function everywhere runs a test on each kind of store. To test a race,
// a stepper runs a writer or a gc from one named crash point to the next, in a chosen order.
package conformance
