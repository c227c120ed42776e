// Package dirstate is what a store knows of one working directory or mount.
//
// The [State] is the last record of a [Log]. It has the directory's [Position], and whatever is
// under way there: a [PendingMerge], an [OpenSpan], or the [Intent] of a rewrite that a kill may have cut short.
// The names of the fields are part of the store's format.
package dirstate
