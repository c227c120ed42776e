// Package gitfollow tells git's changes to a working directory from everybody else's.
//
// [Plan] starts from the last snapshot, plays each of git's moves on it, and gives the states that the files
// passed through as steps. Each [Step] is either git's or the writer's, who is the run or else the person.
// Whatever then still differs from the files is the writer's too.
//
// git often brings in lines that snap has seen before: on another branch, in a stash, or before a rebase.
// [Carry] finds the commits that first wrote them, so that they can be recorded again under their own span.
package gitfollow
