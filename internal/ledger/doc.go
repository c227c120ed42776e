// Package ledger is the only way that a ref moves.
//
// A [Ledger] joins a store's packs to its refs. [Ledger.Move] logs every move of a label, a tag or
// a result: it asks the [Gate], makes the objects durable, and appends with compare-and-swap. A
// [Request] that has an id leaves a receipt, so repeating it gives the first outcome.
//
// The rules for where a push or a reset may go are here too. A [Draft] is the next commit on a
// base, and [Spans] is the log of actions.
package ledger
