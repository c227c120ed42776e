// Package extra holds the options of a store that only snap's own packages and tests may set.
//
// repo.Options embeds [Options] under a private name, so they are no part of the SDK.
package extra

import (
	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/internal/watch"
)

// Settings is what [Options] hides.
type Settings struct {
	Disk    disk.Disk        // Tests give it a hook, to inject faults.
	Wording nextstep.Wording // How warnings and reports word a next step.
	Environ []string         // The environment of ssh. If it is nil, that is this process's.
	// PassingCache gives a store that is opened by URL a small cache of its own, which goes when it is closed.
	PassingCache bool
	// StartWatcher starts the watcher of a working directory in the background. If it is nil, none is used.
	StartWatcher func(watch.Place) error
}

// Options has no exported field or method, so embedding it adds nothing to a type's API.
type Options struct{ settings Settings }

func (o *Options) extra() *Settings { return &o.settings }

// Carrier is a pointer to what embeds [Options], which is a *repo.Options.
type Carrier interface{ extra() *Settings }

// Of returns the settings inside, to read or to change.
func Of(o Carrier) *Settings { return o.extra() }
