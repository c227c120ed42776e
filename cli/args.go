package cli

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/snap/snap/internal/config"
	"github.com/snap/snap/merge"
)

const (
	many      = -1
	countFlag = "max-count"
)

// takes accepts from least to most arguments, or to any number if most is many.
func takes(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return misuse(cmd, "an argument is missing")
		case most != many && len(args) > most:
			return misuse(cmd, "unexpected argument %q", args[most])
		}
		return nil
	}
}

// textArgs annotates a command whose arguments are free text, and so may be empty.
func textArgs() map[string]string { return map[string]string{"text": "true"} }

// refuseEmpty keeps an unset shell variable from standing for HEAD, or for a flag that was never given.
func refuseEmpty(cmd *cobra.Command, args []string) (err error) {
	if slices.Contains(args, "") && !maps.Equal(cmd.Annotations, textArgs()) {
		err = misuse(cmd, "an argument is empty")
	}
	cmd.Flags().Visit(func(f *pflag.Flag) {
		if f.Value.Type() == "string" && f.Value.String() == "" && f.Name != "message" {
			err = misuse(cmd, "--%s is empty", f.Name)
		}
	})
	return err
}

// misuse is a usage error whose hint is the command's synopsis.
func misuse(cmd *cobra.Command, format string, args ...any) error {
	return usage(format, args...).Advise("the form is `%s %s`; --help has examples", commandPath(cmd.Parent()), cmd.Use)
}

// arg is the argument at i, or "" if there are too few.
func arg(args []string, i int) string {
	if i >= len(args) {
		return ""
	}
	return args[i]
}

// addCount adds -n, which may also be written -N, as in -3. It is negative for no limit.
func addCount(cmd *cobra.Command, n *int, things string) {
	cmd.Flags().IntVarP(n, countFlag, "n", 0, "show at most `N` "+things+"; -N says the same")
	*n = many
}

func expandCounts(args []string) []string {
	args = slices.Clone(args)
	for i, word := range beforeDashes(args) {
		digits, isFlag := strings.CutPrefix(word, "-")
		isValue := i > 0 && (args[i-1] == "-n" || args[i-1] == "--"+countFlag)
		if isFlag && !isValue && digits != "" && strings.Trim(digits, "0123456789") == "" {
			args[i] = "-n" + digits
		}
	}
	return args
}

// addGitFlag accepts and ignores a flag that git users type. It is left out of the help.
func addGitFlag(cmd *cobra.Command, name, short string) { addGitFlagVar(cmd, new(bool), name, short) }

// addGitFlagVar is addGitFlag for a flag that the command answers.
func addGitFlagVar(cmd *cobra.Command, given *bool, name, short string) {
	cmd.Flags().BoolVarP(given, name, short, false, "")
	cmd.Flags().Lookup(name).Hidden = true
}

func addRequestID(cmd *cobra.Command, id *string) {
	cmd.Flags().StringVar(id, "request-id", "", "name this request `ID`, so that repeating it is safe")
}

func addReflogMessage(cmd *cobra.Command, message *string) {
	cmd.Flags().StringVarP(message, "message", "m", "", "put `TEXT` in the reflog")
}

func sizeInto(to *int64) func(string) error {
	return func(text string) error {
		n, err := humanize.ParseBytes(text)
		*to = int64(n)
		if err != nil || *to <= 0 {
			return errors.New("it takes a size such as 500MB or 2GiB")
		}
		return nil
	}
}

func durationInto(to *time.Duration) func(string) error {
	return func(text string) (err error) {
		*to, err = config.ParseDuration(text)
		return err
	}
}

// sideFlag is the value of --prefer.
type sideFlag struct{ side *merge.Side }

func (f sideFlag) Type() string { return "side" }

func (f sideFlag) String() string {
	if *f.side == merge.None {
		return ""
	}
	return f.side.String()
}

func (f sideFlag) Set(text string) (err error) {
	*f.side, err = merge.ParseSide(text)
	return err
}

func addPrefer(cmd *cobra.Command, side *merge.Side) {
	cmd.Flags().Var(sideFlag{side}, "prefer", "settle conflicts for one `SIDE`: ours or theirs")
	completeFlag(cmd, "prefer", cobra.FixedCompletions([]string{"ours", "theirs"}, cobra.ShellCompDirectiveNoFileComp))
}

func orHead(rev string) string { return cmp.Or(rev, "HEAD") }

// colorMode is the value of --color.
type colorMode string

func colorModes() []string { return []string{"auto", "always", "never"} }

func (m *colorMode) String() string { return string(*m) }

func (m *colorMode) Type() string { return "when" }

func (m *colorMode) Set(text string) error {
	*m = colorMode(strings.ToLower(text))
	if !slices.Contains(colorModes(), string(*m)) {
		return errors.New("it takes auto, always or never")
	}
	return nil
}

// atLeastOne turns the value of -n into a limit for the kernel, to which 0 means none. firstN then honours a 0.
func atLeastOne(count int) int { return cmp.Or(count, 1) }

func firstN[T any](items []T, count int) []T {
	if count < 0 {
		return items
	}
	return items[:min(count, len(items))]
}
