//go:build !linux

package sockowner

import "context"

func isSameUser(ctx context.Context, c connection) (bool, error) {
	return askLsof(ctx, "/usr/sbin/lsof", c)
}
