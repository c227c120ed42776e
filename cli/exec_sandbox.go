package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/snap/snap/exec"
)

type sandboxFlags struct {
	allowWrite, allowRead         []string
	restrictReads, noNetwork, off bool
}

func (f *sandboxFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringArrayVar(&f.allowWrite, "allow-write", nil, "also let it write `PATH`")
	flags.StringArrayVar(&f.allowRead, "allow-read", nil, "with --restrict-reads, also let it read `PATH`")
	flags.BoolVar(&f.restrictReads, "restrict-reads", false, "let it read only the system's folders and what it may write")
	flags.BoolVar(&f.noNetwork, "no-network", false, "deny TCP and UDP, as far as the kernel can")
	flags.BoolVar(&f.off, "no-sandbox", false, "record it, but let it do all that you can")
}

// sandbox lays the flags over the settings, and is nil for no sandbox. A flag
// that asks for a limit turns on a sandbox that the settings turned off.
func (a *app) sandbox(f sandboxFlags, root string) (*exec.Sandbox, error) {
	settings, err := a.settings()
	set, limited := settings.Sandbox, f.restrictReads || f.noNetwork
	switch {
	case err != nil:
		return nil, err
	case f.off && limited:
		return nil, usage("--no-network and --restrict-reads need the sandbox").try("leave out --no-sandbox")
	case f.off, !set.Enabled && !limited:
		return nil, nil
	case len(f.allowRead) > 0 && !f.restrictReads && !set.RestrictReads:
		a.warn("--allow-read has no effect without --restrict-reads: everything is readable")
	}
	return &exec.Sandbox{
		Home: a.options().Home, UserConfig: a.userConfig(),
		AllowWrite:    append(a.hostPaths(root, set.AllowWrite), a.hostPaths(a.cwd, f.allowWrite)...),
		AllowRead:     append(a.hostPaths(root, set.AllowRead), a.hostPaths(a.cwd, f.allowRead)...),
		RestrictReads: set.RestrictReads || f.restrictReads,
		NoNetwork:     !set.Network || f.noNetwork,
	}, nil
}

// hostPaths makes paths absolute. No shell expands the ~ in a setting, or in --flag=~/x.
func (a *app) hostPaths(base string, typed []string) (paths []string) {
	for _, path := range typed {
		if first, rest, _ := strings.Cut(path, "/"); first == "~" {
			path = a.inHome(rest)
		}
		if path != "" {
			paths = append(paths, relativeTo(base, path))
		}
	}
	return paths
}
