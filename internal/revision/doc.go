// Package revision reads the names of versions, such as main@{2h}~3^2.
//
// [Parse] knows their syntax, and a [Resolver] finds what they mean in a store.
package revision
