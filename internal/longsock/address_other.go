//go:build !linux

package longsock

import "net"

// withAddress has no way around the limit.
func withAddress[T any](path string, use func(*net.UnixAddr) (T, error)) (T, error) {
	return use(&net.UnixAddr{Net: "unix", Name: path})
}
