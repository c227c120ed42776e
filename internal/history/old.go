package history

// QueryError is no longer returned: a bad query is a fault.Error of the kind ErrInvalid.
type QueryError struct{ error }
