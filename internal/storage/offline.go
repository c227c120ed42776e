package storage

import (
	"context"
	"iter"
	"time"

	"github.com/snap/snap/refs"
)

// offlineRefs is the refs of a store that cannot be reached.
type offlineRefs struct{ why error }

func (o offlineRefs) Head(context.Context, refs.Ref) (refs.Entry, error)     { return refs.Entry{}, o.why }
func (o offlineRefs) List(context.Context, refs.Space) ([]refs.Entry, error) { return nil, o.why }
func (o offlineRefs) Append(context.Context, refs.Entry) error               { return o.why }
func (o offlineRefs) Expire(context.Context, refs.Expiry) (int, error)       { return 0, o.why }
func (o offlineRefs) Horizon(context.Context) (time.Time, error)             { return time.Time{}, o.why }

func (o offlineRefs) Log(context.Context, refs.Ref) iter.Seq2[refs.Entry, error] {
	return func(yield func(refs.Entry, error) bool) { yield(refs.Entry{}, o.why) }
}

func (o offlineRefs) Receipt(context.Context, string) (refs.Entry, bool, error) {
	return refs.Entry{}, false, o.why
}
