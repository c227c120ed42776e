package cli

import (
	"cmp"
	"regexp"
	"strings"
	"unsafe"

	"github.com/snap/snap/internal/address"
)

// token is for the store's server: the one in the store's URL, or else SNAP_TOKEN.
func (r *repository) token() string {
	return cmp.Or(address.Token(r.namedStore()), r.env.getenv("SNAP_TOKEN"))
}

// remoteToken reads a remote's own variable: SNAP_TOKEN_MY_BACKUP for my-backup.
func (e *environment) remoteToken(name string) string {
	return e.getenv("SNAP_TOKEN_" + regexp.MustCompile(`[^A-Z0-9]`).ReplaceAllString(strings.ToUpper(name), "_"))
}

// credentialsIn returns the user and password of a URL in an argument, such as --store=URL or snap::URL.
func credentialsIn(arg string) string {
	_, credentials := address.Split(regexp.MustCompile(`(?s)[A-Za-z0-9]+://.*`).FindString(arg))
	return credentials
}

// withoutSecrets takes the credentials of the command's URLs out of a message, which may quote any argument.
func (e *environment) withoutSecrets(message string) string {
	for _, arg := range append([]string{e.getenv("SNAP_STORE")}, e.Args...) {
		if !strings.Contains(arg, "@") {
			continue
		}
		if credentials := credentialsIn(arg); credentials != "" {
			message = strings.ReplaceAll(message, "/"+credentials, "/")
		}
	}
	return message
}

// takeArguments returns a copy of [os.Args], and blanks the credentials of URLs in the original,
// which ps shows to every user and to a sandboxed run. Those strings lie in the memory that ps reads.
func takeArguments(process []string) []string {
	args := make([]string, len(process))
	for i, arg := range process {
		args[i] = strings.Clone(arg)
		if !strings.Contains(arg, "@") {
			continue
		}
		if credentials := credentialsIn(args[i]); credentials != "" {
			memory := unsafe.Slice(unsafe.StringData(arg), len(arg))
			copy(memory[strings.Index(arg, credentials):], strings.Repeat("*", len(credentials)-1))
		}
	}
	return args
}
