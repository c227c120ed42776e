// Package kernel lets snap's other surfaces reach the parts of an open store, without making them part of the SDK.
//
// repo.Store embeds a [Handle] under a private name, and [Of] opens it.
package kernel

import (
	"github.com/snap/snap/internal/revision"
	"github.com/snap/snap/internal/worktree"
)

// Parts is what an open store is made of.
type Parts struct {
	worktree.Env
	Names revision.Resolver
	Dir   *worktree.Dir // nil for a store that was opened alone
}

// Handle has no exported field or method, so embedding it adds nothing to a type's API.
type Handle struct{ parts Parts }

// NewHandle hides parts.
func NewHandle(parts Parts) Handle { return Handle{parts} }

func (h Handle) open() Parts { return h.parts }

// Of returns the parts of a *repo.Store.
func Of(store interface{ open() Parts }) Parts { return store.open() }
