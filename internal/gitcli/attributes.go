package gitcli

import (
	"context"
	"strings"
)

// Attributes returns, for each of some paths from the top, the values that git gives it of the named attributes.
// One that is set with no value has the value "set". Those that are unset or unspecified are left out.
func (r Repo) Attributes(ctx context.Context, paths []string, names ...string) (map[string]map[string]string, error) {
	var input strings.Builder
	for _, path := range paths {
		input.WriteString(path + "\x00")
	}
	out, err := r.Run(ctx, strings.NewReader(input.String()), append([]string{"check-attr", "-z", "--stdin"}, names...)...)
	values := map[string]map[string]string{}
	for f := Fields(out); len(f) >= 3; f = f[3:] {
		path, name, value := f[0], f[1], f[2]
		if value == "unspecified" || value == "unset" {
			continue
		}
		if values[path] == nil {
			values[path] = map[string]string{}
		}
		values[path][name] = value
	}
	return values, err
}
