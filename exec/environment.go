package exec

import (
	"strings"

	"github.com/snap/snap/internal/address"
)

// withoutTokens drops snap's own credentials. With one, a sandboxed program could reach the store through its server.
func withoutTokens(env []string) (kept []string) {
	for _, entry := range env {
		switch name, value, _ := strings.Cut(entry, "="); {
		case name == "SNAP_TOKEN", strings.HasPrefix(name, "SNAP_TOKEN_"):
		case name == "SNAP_STORE":
			kept = append(kept, name+"="+address.Public(value))
		default:
			kept = append(kept, entry)
		}
	}
	return kept
}
