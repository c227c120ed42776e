package address

import "strings"

// IsURL tells a store's URL from a path.
func IsURL(location string) bool {
	scheme, _, found := strings.Cut(location, "://")
	return found && !strings.ContainsAny(scheme, "/.") || IsSSH(location)
}
