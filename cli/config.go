package cli

import (
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/snap/snap/cli/internal/term"
	"github.com/snap/snap/internal/config"
	"github.com/snap/snap/internal/layout"
	"github.com/snap/snap/internal/rules"
	"github.com/snap/snap/internal/wire"
	"github.com/snap/snap/repo"
)

type configCommand struct {
	*app
	global, unset bool
}

func (c *configCommand) build() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "config [KEY [VALUE...]]",
		Short: "List, read or change settings",
		Long: `A store's settings win over your own, which --global changes and which are kept
in $XDG_CONFIG_HOME/snap/config.toml. Without user.name and user.email, commits
carry git's, or else your login's. A bucket keeps its own gc.retention and
policy.json, which bind every machine that uses it.`,
		Example: `snap config                     # every setting, and what it does
snap config user.name
snap config --global user.email me@example.com
snap config --unset core.pager`,
		Annotations: textArgs(),
		ValidArgsFunction: func(_ *cobra.Command, args []string, typed string) (keys []string, _ cobra.ShellCompDirective) {
			defaults, _ := config.Load()
			for _, item := range defaults.List() {
				if len(args) == 0 && strings.HasPrefix(item.Key, typed) {
					keys = append(keys, cobra.CompletionWithDesc(item.Key, item.Description))
				}
			}
			return keys, cobra.ShellCompDirectiveNoFileComp
		},
		RunE: c.run,
	}
	cmd.Flags().BoolVar(&c.global, "global", false, "use only your own file, not the store's")
	cmd.Flags().BoolVar(&c.unset, "unset", false, "remove the key")
	addGitFlag(cmd, "list", "l")
	addGitFlag(cmd, "get", "")
	addGitFlag(cmd, "local", "")
	return cmd
}

func (c *configCommand) run(cmd *cobra.Command, args []string) error {
	if verb := arg(args, 0); slices.Contains([]string{"list", "get", "set", "unset"}, verb) { // As newer git has it.
		args = args[1:]
		c.unset = c.unset || verb == "unset"
	}
	if c.unset {
		if err := takes(1, 1)(cmd, args); err != nil {
			return err
		}
	}
	changes := c.unset || len(args) > 1
	files, err := c.configFiles(changes)
	if err != nil {
		return err
	}
	file := files[len(files)-1]
	switch {
	case changes && len(args) <= 2 && c.repo.store != nil && c.repo.store.HasRules() && rules.IsRule(args[0]):
		err = c.repo.store.SetRule(c.ctx, args[0], arg(args, 1))
		if err == nil {
			err = config.Unset(c.ctx, file, args[0])
		}
	case c.unset:
		err = config.Unset(c.ctx, file, args[0])
	case changes:
		err = config.Set(c.ctx, file, args[0], args[1:]...)
	}
	if err != nil {
		return err
	}
	return c.printSettings(files, arg(args, 0), changes)
}

// configFiles lists the files in force, ending with the one to change. A bad setting
// is no error here, since this is how it is mended.
func (c *configCommand) configFiles(changes bool) (files []string, err error) {
	files = []string{c.env.userConfig()}
	if c.global {
		if files[0] == "" {
			err = fail("there is no home folder to keep settings in").Advise("set HOME or XDG_CONFIG_HOME")
		}
		return files, err
	}
	store := c.repo.namedStore()
	if store == "" {
		store, err = repo.FindStore(c.env.cwd, c.repo.options())
		if err != nil && changes {
			return nil, fail("%v", err).Advise("--global changes the setting for all your stores")
		}
		if err != nil {
			return files, nil
		}
	}
	if c.repo.store, err = repo.Open(store, c.repo.options()); err != nil && !errors.Is(err, repo.ErrInvalid) {
		return nil, err
	}
	return append(files, layout.Store{Path: repo.StoreFolder(store, c.repo.options())}.Config()), nil
}

type settingJSON struct {
	Key         string      `json:"key"`
	Values      []wire.Text `json:"values"`
	Source      wire.Text   `json:"source,omitempty"`
	Description string      `json:"description"`
}

func settingOf(item config.Item) settingJSON {
	return settingJSON{
		Key:         item.Key,
		Values:      wire.List(item.Values, wire.TextOf),
		Source:      wire.Text(item.Source),
		Description: item.Description,
	}
}

// printSettings prints one setting, or all for "". One that was just changed is printed only as JSON.
func (c *configCommand) printSettings(files []string, key string, changed bool) error {
	if changed && !c.ui.json {
		return nil
	}
	settings, err := config.Load(files...)
	if err != nil {
		return fail("%v", err).Advise("correct that file, or remove the setting with `snap config --unset KEY`")
	}
	if s := c.repo.store; s != nil {
		shared, err := s.Rules(c.ctx)
		if err != nil {
			return err
		}
		if settings, err = settings.With(s.Location(), shared); err != nil {
			return err
		}
	}
	o := c.out
	if key == "" {
		if c.ui.json {
			return c.ui.emit(struct {
				Settings []settingJSON `json:"settings"`
			}{wire.List(settings.List(), settingOf)})
		}
		for _, item := range settings.List() {
			if o.Terminal {
				o.Printf("%s\n", o.Paint(term.Faint, "# "+item.Description))
			}
			o.Printf("%s=%s\n", o.Paint(term.Cyan, item.Key), strings.Join(item.Values, ", "))
		}
		return nil
	}
	item, err := settings.Get(key)
	switch {
	case err != nil && changed: // An unknown key was removed.
		return c.ui.emit(settingOf(config.Item{Key: key}))
	case err != nil:
		return err
	case c.ui.json:
		return c.ui.emit(settingOf(item))
	}
	for _, value := range item.Values {
		o.Printf("%s\n", value)
	}
	return nil
}
