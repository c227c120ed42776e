package cli

import (
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/snap/snap/internal/fault"
)

// Help lists commands in the order of groups. The switch is global in cobra.
func init() { cobra.EnableCommandSorting = false }

func rootCommand(a *app) *cobra.Command {
	root := &cobra.Command{
		Use:         a.env.program,
		Annotations: map[string]string{cobra.CommandDisplayNameAnnotation: a.env.name},
		Short:       "Version control for what programs do to files",
		Example: `snap agent install        # record what coding agents do in this project
snap exec -- make fix     # or record one command
snap undo                 # take back the last step
snap init                 # start recording this folder
snap commit -m "Start"    # there is no staging area
snap switch -c idea       # a label is a branch`,
		SilenceErrors: true, SilenceUsage: true,
		CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
	}
	flags := root.PersistentFlags()
	flags.StringArrayVarP(&a.env.chdir, "directory", "C", nil, "run as if started in `DIR`")
	flags.StringVar(&a.repo.storeFlag, "store", "", "use the store at `PATH` or URL ($SNAP_STORE)")
	flags.StringVar(&a.repo.cacheDir, "cache-dir", "", "cache remote stores in `DIR` ($SNAP_CACHE_DIR)")
	flags.Func("cache-size", "let that cache grow to `SIZE` ($SNAP_CACHE_SIZE; default 2GiB)", sizeInto(&a.repo.cacheSize))
	flags.BoolVar(&a.ui.json, "json", false, "print JSON")
	flags.BoolVarP(&a.ui.quiet, "quiet", "q", false, "leave out progress, hints and confirmations")
	flags.Var(&a.ui.color, "color", "use colour `WHEN`: auto, always or never ($NO_COLOR)")
	flags.BoolVar(&a.ui.noPager, "no-pager", false, "do not page long output")
	flags.BoolP("help", "h", false, "show help")
	completeFlag(root, "color", cobra.FixedCompletions(colorModes(), cobra.ShellCompDirectiveNoFileComp))

	showVersion := root.Flags().Bool("version", false, "print the version")
	root.Args = cobra.ArbitraryArgs
	root.RunE = func(cmd *cobra.Command, args []string) error {
		if *showVersion {
			return printVersion(a)
		}
		return chooseCommand(cmd, args)
	}
	for _, g := range groups(a) {
		root.AddGroup(&cobra.Group{ID: g.title, Title: g.title})
		for _, c := range g.commands {
			cmd := c.build()
			cmd.GroupID = g.title
			root.AddCommand(cmd)
		}
	}
	root.AddCommand(gitOnlyCommands(a)...)
	root.SetHelpCommand(helpCommand())
	root.SetHelpFunc(func(cmd *cobra.Command, _ []string) { a.ui.help(cmd) })
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		if cmd.HasSubCommands() && cmd.Flags().NArg() > 0 {
			return unknownCommand(cmd, cmd.Flags().Arg(0)) // The flag is that command's.
		}
		return gitOnlyFlag(cmd, err)
	})
	root.SetIn(a.env.Stdin)
	root.SetOut(a.out)
	root.SetErr(a.env.Stderr)
	return root
}

// execute runs the command. Whatever fails before its RunE is a usage error.
func execute(a *app, args []string) error {
	root := rootCommand(a)
	started := false
	var wrap func(cmd *cobra.Command)
	wrap = func(cmd *cobra.Command) {
		run := cmd.RunE
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			if err := refuseEmpty(cmd, args); err != nil {
				return err
			}
			started = true
			if err := applyFlags(a); err != nil {
				return err
			}
			return run(cmd, args)
		}
		for _, sub := range cmd.Commands() {
			wrap(sub)
		}
	}
	wrap(root)
	switch cmd, _, err := root.Find(args); {
	case err != nil:
	case cmd.Flags().Lookup(countFlag) != nil:
		args = expandCounts(args)
	case cmd.Flags().Lookup(contextFlag) != nil:
		args = expandContext(args)
	}
	root.SetArgs(append([]string{}, args...)) // Given nil, cobra would read os.Args.
	cmd, err := root.ExecuteContextC(a.ctx)
	if err == nil || cmd.Annotations[neverFails] != "" {
		return nil
	}
	if !started {
		// Parsing may have stopped short of --json.
		a.ui.json = a.ui.json || slices.Contains(beforeDashes(args), "--json")
		a.ui.applyColor()
		if !fault.Is[exitCode](err) {
			err = usage("%v", err)
		}
	}
	if f, ok := errors.AsType[*fault.Error](err); ok && errors.Is(f, exitUsage) && f.Next.IsZero() {
		return f.Advise("`%s --help` shows how to use it", commandPath(cmd))
	}
	return err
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
			return f.Advise("did you mean %s%s`?", prefix, strings.Join(slices.Compact(near), "` or "+prefix))
		}
	}
	return f.Advise("`%s --help` lists the commands", commandPath(parent))
}
