package cli

import (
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
func (f sandboxFlags) sandbox(a *app, root string) (*exec.Sandbox, error) {
	settings, err := a.repo.settings()
	if err != nil {
		return nil, err
	}
	set := settings.Sandbox
	limited := f.restrictReads || f.noNetwork
	switch {
	case f.off && limited:
		return nil, usage("--no-network and --restrict-reads need the sandbox").Advise("leave out --no-sandbox")
	case f.off, !set.Enabled && !limited:
		return nil, nil
	case len(f.allowRead) > 0 && !f.restrictReads && !set.RestrictReads:
		a.ui.warn("--allow-read has no effect without --restrict-reads: everything is readable")
	}
	return &exec.Sandbox{
		Home: a.repo.options().Home, UserConfig: a.env.userConfig(),
		AllowWrite:    append(a.env.hostPaths(root, set.AllowWrite), a.env.hostPaths(a.env.cwd, f.allowWrite)...),
		AllowRead:     append(a.env.hostPaths(root, set.AllowRead), a.env.hostPaths(a.env.cwd, f.allowRead)...),
		RestrictReads: set.RestrictReads || f.restrictReads,
		NoNetwork:     !set.Network || f.noNetwork,
	}, nil
}
