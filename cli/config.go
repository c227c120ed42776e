package cli

import (
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/snap/snap/internal/config"
	"github.com/snap/snap/internal/wire"
	"github.com/snap/snap/repo"
)

func configCommand(a *app) *cobra.Command {
	var global, unset bool
	cmd := &cobra.Command{
		Use:   "config [KEY [VALUE...]]",
		Short: "List, read or change settings",
		Long: `A store's settings win over your own, which --global changes and which are kept
in $XDG_CONFIG_HOME/snap/config.toml. Without user.name and user.email, commits
carry git's, or else your login's.`,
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
		RunE: func(cmd *cobra.Command, args []string) error {
			if verb := arg(args, 0); slices.Contains([]string{"list", "get", "set", "unset"}, verb) { // As newer git has it.
				args, unset = args[1:], unset || verb == "unset"
			}
			if err := takes(1, 1)(cmd, args); unset && err != nil {
				return err
			}
			changes := unset || len(args) > 1
			files, err := a.configFiles(global, changes)
			if err != nil {
				return err
			}
			if file := files[len(files)-1]; unset {
				err = config.Unset(a.ctx, file, args[0])
			} else if changes {
				err = config.Set(a.ctx, file, args[0], args[1:]...)
			}
			if err != nil {
				return err
			}
			return a.printSettings(files, arg(args, 0), changes)
		},
	}
	cmd.Flags().BoolVar(&global, "global", false, "use only your own file, not the store's")
	cmd.Flags().BoolVar(&unset, "unset", false, "remove the key")
	addGitFlag(cmd, "list", "l")
	addGitFlag(cmd, "get", "")
	addGitFlag(cmd, "local", "")
	return cmd
}

// configFiles lists the files in force, ending with the one to change. A bad setting
// is no error here, since this is how it is mended.
func (a *app) configFiles(global, changes bool) (files []string, err error) {
	files = []string{a.userConfig()}
	if global {
		if files[0] == "" {
			err = fail("there is no home folder to keep settings in").try("set HOME or XDG_CONFIG_HOME")
		}
		return files, err
	}
	store := a.namedStore()
	if store == "" {
		if store, err = repo.FindStore(a.cwd, a.options()); err != nil && changes {
			return nil, fail("%v", err).try("--global changes the setting for all your stores")
		} else if err != nil {
			return files, nil
		}
	}
	if a.opened, err = repo.Open(store, a.options()); err != nil && !errors.Is(err, repo.ErrInvalid) {
		return nil, err
	}
	return append(files, config.InStore(repo.StoreFolder(store, a.options()))), nil
}

type settingJSON struct {
	Key         string      `json:"key"`
	Values      []wire.Text `json:"values"`
	Source      wire.Text   `json:"source,omitempty"`
	Description string      `json:"description"`
}

func settingOf(item config.Item) settingJSON {
	return settingJSON{item.Key, wire.List(item.Values, wire.TextOf), wire.Text(item.Source), item.Description}
}

// printSettings prints one setting, or all for "". One that was just changed is printed only as JSON.
func (a *app) printSettings(files []string, key string, changed bool) error {
	if changed && !a.json {
		return nil
	}
	settings, err := config.Load(files...)
	if err != nil {
		return fail("%v", err).try("correct that file, or remove the setting with `snap config --unset KEY`")
	}
	o := a.out
	if key == "" {
		if a.json {
			return a.emit(struct {
				Settings []settingJSON `json:"settings"`
			}{wire.List(settings.List(), settingOf)})
		}
		for _, item := range settings.List() {
			if o.terminal {
				o.printf("%s\n", o.paint(faint, "# "+item.Description))
			}
			o.printf("%s=%s\n", o.paint(cyan, item.Key), strings.Join(item.Values, ", "))
		}
		return nil
	}
	item, err := settings.Get(key)
	switch {
	case err != nil && changed: // An unknown key was removed.
		return a.emit(settingOf(config.Item{Key: key}))
	case err != nil:
		return err
	case a.json:
		return a.emit(settingOf(item))
	}
	for _, value := range item.Values {
		o.printf("%s\n", value)
	}
	return nil
}
