package cli

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/snap/snap/cli/internal/term"
)

const conventions = `Revisions:
  A label, tag, HEAD, commit id or CA id (or its first digits), then any of ~N,
  ^N, @{N}, @{2h} and @{2026-01-31}. A CA id names content alone, with no history.

Paths:
  They are relative to the current folder, and :/ is the root. As in git, the
  PATH of REV:PATH starts at the root unless it begins with ./ or ../. Other
  paths may be globs, such as '*.go', or exclusions, such as ':!vendor'.

Scripts:
  Exit codes are 0 done, 1 failed, 2 usage, 3 the label moved, 4 conflicts.
  With --json the result is one object on stdout, and each warning or error is
  one object on a line of stderr. Paths in it start at the root. A byte that is
  not UTF-8 is written as U+FFFD and two hex digits, as is each byte of a real
  U+FFFD, so no name is lost. exec leaves stdout to its command, and uses stderr.

Environment:
  SNAP_HOME holds the stores ($XDG_DATA_HOME/snap). SNAP_AUTHOR_NAME,
  SNAP_AUTHOR_EMAIL and SNAP_PAGER override the settings; see ` + "`snap config -h`."

func helpCommand() *cobra.Command {
	return &cobra.Command{
		Use: "help [COMMAND]", Short: "Explain a command", Example: "snap help commit",
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 1 && strings.Contains("\n\n"+strings.ToLower(conventions), "\n\n"+args[0]+":\n") {
				return cmd.Root().Help()
			}
			topic, rest, err := cmd.Root().Find(args)
			if err != nil {
				return err
			}
			if len(rest) > 0 && topic.HasSubCommands() {
				return unknownCommand(topic, rest[0])
			}
			return topic.Help()
		},
		ValidArgsFunction: func(cmd *cobra.Command, args []string, typed string) (names []string, _ cobra.ShellCompDirective) {
			parent, _, _ := cmd.Root().Find(args)
			for _, sub := range parent.Commands() {
				if sub.IsAvailableCommand() && strings.HasPrefix(sub.Name(), typed) {
					names = append(names, sub.Name())
				}
			}
			return names, cobra.ShellCompDirectiveNoFileComp
		},
	}
}

// help prints a command's page. Its Long and Example are written for "snap", and not indented.
func (ui *console) help(cmd *cobra.Command) {
	ui.applyColor()
	o := ui.out
	heading := func(title string) { o.Printf("\n%s\n", o.Paint(term.Bold, title+":")) }
	o.Printf("%s.\n", cmd.Short)
	if cmd.Long != "" {
		o.Printf("\n%s\n", ui.env.rename(cmd.Long))
	}
	heading("Usage")
	if cmd.HasSubCommands() {
		o.Printf("  %s COMMAND [flags]\n", cmd.CommandPath())
	} else {
		o.Printf("  %s\n", cmd.UseLine())
	}
	if len(cmd.Aliases) > 0 {
		o.Printf("  (also: %s)\n", strings.Join(cmd.Aliases, ", "))
	}
	for _, g := range append(cmd.Groups(), &cobra.Group{Title: "Commands"}) {
		for i, sub := range commandsIn(cmd, g) {
			if i == 0 {
				heading(g.Title)
			}
			o.Printf("  %s %s\n", o.Paint(term.Cyan, term.Pad(sub.Name(), 11)), sub.Short)
		}
	}
	heading("Examples")
	for line := range strings.Lines(cmd.Example) {
		command, comment, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " # ")
		o.Printf("  %s", ui.env.renameExample(command))
		if comment != "" {
			o.Printf(" %s", o.Paint(term.Faint, "# "+comment))
		}
		o.Printf("\n")
	}
	listFlags := func(title string, flags *pflag.FlagSet) {
		if flags.HasAvailableFlags() {
			heading(title)
			o.Printf("%s", flagUsages(flags))
		}
	}
	listFlags("Flags", cmd.LocalFlags())
	listFlags("Global flags", cmd.InheritedFlags())
	if !cmd.HasParent() {
		for section := range strings.SplitSeq(conventions, "\n\n") {
			title, text, _ := strings.Cut(section, ":\n")
			heading(title)
			o.Printf("%s\n", ui.env.rename(text))
		}
	}
}

// flagUsages is pflag's table, without the "[=true|false]" that it puts after every switch.
func flagUsages(flags *pflag.FlagSet) string {
	var table strings.Builder
	aligned := tabwriter.NewWriter(&table, 0, 0, 3, ' ', 0)
	gap := regexp.MustCompile(`(?m)^( +-.*?)(\[=true\|false\])?   +`)
	fmt.Fprint(aligned, gap.ReplaceAllString(flags.FlagUsages(), "$1\t"))
	_ = aligned.Flush() // It writes to memory.
	return table.String()
}

// Describe returns the commands of a program with that file name, for making its manual. They cannot be run.
func Describe(program string) *cobra.Command {
	a := newApp(context.Background(), Env{Args: []string{program}})
	root := rootCommand(a)
	root.Long = conventions
	var reword func(*cobra.Command)
	reword = func(cmd *cobra.Command) {
		cmd.Long = a.env.rename(cmd.Short + ".\n\n" + cmd.Long)
		cmd.Example = a.env.renameExample(cmd.Example)
		for _, sub := range cmd.Commands() {
			reword(sub)
		}
	}
	reword(root)
	return root
}

func commandsIn(parent *cobra.Command, g *cobra.Group) (commands []*cobra.Command) {
	for _, sub := range parent.Commands() {
		if sub.GroupID == g.ID && sub.IsAvailableCommand() {
			commands = append(commands, sub)
		}
	}
	return commands
}
