// Package upkeep looks after a store as a whole: it measures, checks, repairs and collects it.
//
// All four start from the roots, which are what the logs and the workspaces name. Marking finds what
// those lead to, and package pack deletes the rest. An audit finds what they lead to and the store lacks.
package upkeep
