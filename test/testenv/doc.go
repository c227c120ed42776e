// Package testenv gives tests the programs, users and filesystems that they depend on.
//
// A test names what it needs, with [Need], [NeedFUSE], [Bucket] or [ExFAT]. If the machine
// lacks it, the test is skipped, or fails when CI=true. [Git] and [Bucket] are cut off from
// the settings and keys of whoever runs the tests.
//
// [AsUser] and [MayMount] give a test other privileges, by running it again in another process.
// [Promised] holds a surface to what testdata/promises records of it.
//
// The package imports nothing of snap but what package assert does, so that the tests of any other may use it.
package testenv
