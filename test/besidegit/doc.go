// Package besidegit tests snap in a git checkout whose branches, pulls, merges and stashes are real.
package besidegit
