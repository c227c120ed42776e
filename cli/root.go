package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// Help lists commands in the order of groups. The switch is global in cobra.
func init() { cobra.EnableCommandSorting = false }

func rootCommand(a *app) *cobra.Command {
	root := &cobra.Command{
		Use:         a.program,
		Annotations: map[string]string{cobra.CommandDisplayNameAnnotation: a.name},
		Short:       "Version control for what programs do to files",
		Example: `snap init                 # start recording this folder
snap commit -m "Start"    # there is no staging area
snap switch -c idea       # a label is a branch
snap log --graph --all`,
		SilenceErrors: true, SilenceUsage: true,
		CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
	}
	flags := root.PersistentFlags()
	flags.StringArrayVarP(&a.chdir, "directory", "C", nil, "run as if started in `DIR`")
	flags.StringVar(&a.storeFlag, "store", "", "use the store at `PATH` or URL ($SNAP_STORE)")
	flags.StringVar(&a.cacheDir, "cache-dir", "", "cache remote stores in `DIR` ($SNAP_CACHE_DIR)")
	flags.Func("cache-size", "let that cache grow to `SIZE` ($SNAP_CACHE_SIZE; default 2GiB)", sizeInto(&a.cacheSize))
	flags.BoolVar(&a.json, "json", false, "print JSON")
	flags.BoolVarP(&a.quiet, "quiet", "q", false, "leave out progress, hints and confirmations")
	flags.Var(&a.color, "color", "use colour `WHEN`: auto, always or never ($NO_COLOR)")
	flags.BoolVar(&a.noPager, "no-pager", false, "do not page long output")
	flags.BoolP("help", "h", false, "show help")
	completeFlag(root, "color", cobra.FixedCompletions(colorModes(), cobra.ShellCompDirectiveNoFileComp))

	showVersion := root.Flags().Bool("version", false, "print the version")
	root.Args = cobra.ArbitraryArgs
	root.RunE = func(cmd *cobra.Command, args []string) error {
		if *showVersion {
			return a.printVersion()
		}
		return chooseCommand(cmd, args)
	}
	for _, g := range groups() {
		root.AddGroup(&cobra.Group{ID: g.title, Title: g.title})
		for _, build := range g.commands {
			cmd := build(a)
			cmd.GroupID = g.title
			root.AddCommand(cmd)
		}
	}
	root.AddCommand(habitCommands(a)...)
	root.SetHelpCommand(helpCommand())
	root.SetHelpFunc(func(cmd *cobra.Command, _ []string) { a.help(cmd) })
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		if cmd.HasSubCommands() && cmd.Flags().NArg() > 0 {
			return unknownCommand(cmd, cmd.Flags().Arg(0)) // The flag is that command's.
		}
		return habitFlag(cmd, err)
	})
	root.SetIn(a.env.Stdin)
	root.SetOut(a.out)
	root.SetErr(a.env.Stderr)
	return root
}

// execute runs the command. Whatever fails before its RunE is a usage error.
func (a *app) execute(args []string) error {
	root, started := rootCommand(a), false
	var adopt func(cmd *cobra.Command)
	adopt = func(cmd *cobra.Command) {
		run := cmd.RunE
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			if err := refuseEmpty(cmd, args); err != nil {
				return err
			}
			started = true
			if err := a.applyFlags(); err != nil {
				return err
			}
			return run(cmd, args)
		}
		for _, sub := range cmd.Commands() {
			adopt(sub)
		}
	}
	adopt(root)
	if cmd, _, err := root.Find(args); err == nil && cmd.Flags().Lookup(countFlag) != nil {
		args = expandCounts(args)
	}
	root.SetArgs(append([]string{}, args...)) // Given nil, cobra would read os.Args.
	cmd, err := root.ExecuteContextC(a.ctx)
	f, ours := err.(*failure) //nolint:errorlint // Usage errors are never wrapped.
	if err != nil && !started {
		// Parsing may have stopped short of --json.
		a.json = a.json || slices.Contains(beforeDashes(args), "--json")
		a.applyColor()
		if !ours {
			f = usage("%v", err)
		}
	}
	if f == nil {
		return err
	}
	if f.code == exitUsage {
		f.hint = cmp.Or(f.hint, fmt.Sprintf("`%s --help` shows how to use it", commandPath(cmd)))
	}
	return f
}

func beforeDashes(args []string) []string {
	if i := slices.Index(args, "--"); i >= 0 {
		return args[:i]
	}
	return args
}

// commandPath names a command as hints do, starting with "snap".
func commandPath(cmd *cobra.Command) string {
	return "snap" + strings.TrimPrefix(cmd.CommandPath(), cmd.Root().DisplayName())
}

// chooseCommand is the RunE of a command that only holds others.
func chooseCommand(cmd *cobra.Command, args []string) error {
	if len(args) > 0 {
		return unknownCommand(cmd, args[0])
	}
	return cmd.Help()
}

func unknownCommand(parent *cobra.Command, name string) error {
	f := usage("unknown command %q", name)
	for distance := 1; distance <= 2; distance++ {
		parent.SuggestionsMinimumDistance = distance
		if near := parent.SuggestionsFor(name); len(near) > 0 {
			prefix := "`" + commandPath(parent) + " "
			return f.try("did you mean %s%s`?", prefix, strings.Join(slices.Compact(near), "` or "+prefix))
		}
	}
	return f.try("`%s --help` lists the commands", commandPath(parent))
}
