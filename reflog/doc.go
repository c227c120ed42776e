// Package reflog is an append-only log of checksummed records in one file.
//
// An append is one write and one fsync under a lock, and the last record is
// read in constant time, so a log can be both a value and its history. Many
// processes may use one log. Readers need no write access and take no lock, so
// they may see a record just before its append returns, or fails.
//
// A crash during an append leaves a short or zero-filled tail. That is set
// aside with a warning, as is the end of a file that was cut. Any other fault is a [*DamagedError], never a step back
// to an earlier record.
//
// It is no part of the Go SDK, and may change in any release. Programs use package repo.
package reflog
