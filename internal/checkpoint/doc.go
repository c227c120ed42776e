// Package checkpoint keeps whole directories as they were around each action, in a store that never travels.
//
// A [Checkpoint] is all that a snapshot leaves out, as a tree of package attrtree, and the id of that snapshot.
// An [Action] has one from before it and one from after. They live in a [Store], which has packs as any store
// does, and a log of actions where another has refs. It lies in the home folder, and no code that serves or
// sends a store is given its packs.
//
// A [Writer] takes checkpoints within the budget, and [Store.Trim] drops the oldest. docs/format.md has the files.
package checkpoint
