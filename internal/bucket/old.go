package bucket

// Error is for callers that have yet to use [fault.NextStep]. Nothing returns it.
type Error struct {
	error
	Hint string
}

// KeepReceiptsAt is [Bucket.KeepReceiptsIn] for callers that have no [layout.Store].
func (b *Bucket) KeepReceiptsAt(path string) { b.receipts.path = path }
