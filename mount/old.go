package mount

// refusedError is [cannotMount], which replaces it.
type refusedError struct {
	dir    string
	reason error
}

func (e *refusedError) Error() string { return e.Unwrap().Error() }
func (e *refusedError) Unwrap() error { return cannotMount(e.dir, e.reason) }
