//go:build !linux

package watch

import (
	"context"
	"errors"
	"net"

	"github.com/snap/snap/internal/fault"
)

// Supports returns why a directory cannot have a watcher.
func Supports(string) error { return fault.New(errors.ErrUnsupported, "only Linux has a watcher") }

// Serve fails.
func Serve(_ context.Context, o Options) error { return Supports(o.Root) }

// OnOpen fails.
func OnOpen(path string, _ func()) (stop func(), err error) { return nil, Supports(path) }

func dial(string) (*net.UnixConn, error) { return nil, errors.ErrUnsupported }

func ownPeer(*net.UnixConn) (int, error) { return 0, errors.ErrUnsupported }

func identity() string { return "" }
