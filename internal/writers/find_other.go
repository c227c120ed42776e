//go:build !linux

package writers

// Find finds nothing, since only Linux has leases and /proc.
func Find(string, []string) ([]Writer, error) { return nil, nil }
