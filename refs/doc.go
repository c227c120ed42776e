// Package refs keeps labels and tags.
//
// A ref is its log: every move is an [Entry], and the newest entry is the
// head. Appending one is the compare-and-swap, the history and the receipt for
// the request, all at once. Which moves are allowed is the caller's business.
//
// Only the names that package repo repeats are kept compatible. The rest may change in any release.
package refs
