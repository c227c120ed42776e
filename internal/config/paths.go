package config

import (
	"path/filepath"

	"github.com/snap/snap/objects"
)

// SandboxCache is the folder, in home, where sandboxed commands of the store at that path keep their caches.
func SandboxCache(home, store string) string {
	return filepath.Join(home, "cache", objects.Sum(objects.KindChunk, []byte(store)).String()[:16])
}
