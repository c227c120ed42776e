// Package remotes keeps a store's list of other stores, and decides which token goes to each.
//
// Every reader of the store needs the list, so credentials are kept apart from it, in a file of each user's own.
package remotes
