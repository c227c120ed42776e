package cli

import (
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/snap/snap/cli/internal/term"
	"github.com/snap/snap/internal/agent"
	"github.com/snap/snap/internal/agentsetup"
	"github.com/snap/snap/internal/wire"
)

type agentStatusCommand struct {
	*app
	scope agentScope
}

func (c *agentStatusCommand) build() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status [NAME...]",
		Short: "Show whether each agent's hooks are installed, trusted and firing",
		Long:  "A hook never prints and never fails, so this is also where its last error shows.",
		Example: `snap agent status
snap agent status --global`,
		RunE: c.run,
	}
	c.scope.add(cmd, "look at your own settings, and at the hooks of every project")
	return cmd
}

type agentStatusJSON struct {
	Agent     string           `json:"agent"`
	Found     bool             `json:"found"`
	Hooks     agentsetup.State `json:"hooks"`
	File      wire.Text        `json:"file"`
	Trust     agentsetup.Trust `json:"trust"`
	LastEvent *agentNewsJSON   `json:"last_event"`
	LastError *agentNewsJSON   `json:"last_error"`

	client agentsetup.Client
	shown  string // The file, as it would be typed.
}

type agentNewsJSON struct {
	At   time.Time `json:"at"`
	Text wire.Text `json:"text"`
}

func agentNewsOf(e agent.Entry) *agentNewsJSON {
	if e.At.IsZero() {
		return nil
	}
	return &agentNewsJSON{At: e.At.UTC(), Text: wire.Text(e.Text)}
}

func (c *agentStatusCommand) run(_ *cobra.Command, names []string) error {
	setup, err := c.scope.setup(c.app)
	if err != nil {
		return err
	}
	clients, err := namedOrAllAgents(names)
	if err != nil {
		return err
	}
	journal := agent.Journal{Home: setup.Home, Root: setup.Root}
	all := wire.List(clients, func(client agentsetup.Client) agentStatusJSON { return c.statusOf(setup, journal, client) })
	unread := agentNewsOf(journal.LastError(agent.Unknown))
	if c.ui.json {
		return c.ui.emit(struct {
			Agents []agentStatusJSON `json:"agents"`
			Unread *agentNewsJSON    `json:"last_unread_event"`
		}{Agents: all, Unread: unread})
	}
	for _, s := range all {
		c.print(s)
	}
	if unread != nil {
		c.out.Printf("At %s, %s\n", c.env.localTime(unread.At), string(unread.Text))
	}
	if slices.ContainsFunc(all, func(s agentStatusJSON) bool {
		return s.Found && s.Hooks == agentsetup.Absent || s.Hooks == agentsetup.Outdated
	}) {
		c.ui.hint("`snap agent install` connects an agent, or brings its hooks up to date")
	}
	return nil
}

// statusOf looks in the project's settings, and then in the user's own.
func (c *agentStatusCommand) statusOf(setup agentsetup.Setup, journal agent.Journal, client agentsetup.Client) agentStatusJSON {
	s := agentStatusJSON{
		Agent:     client.Name,
		Found:     slices.ContainsFunc(setup.Found(), func(found agentsetup.Client) bool { return found.Name == client.Name }),
		Trust:     agentsetup.Unknown,
		LastEvent: agentNewsOf(journal.LastEvent(client.Name)),
		LastError: agentNewsOf(journal.LastError(client.Name)),
		client:    client,
	}
	global := setup
	global.Root = ""
	for _, scope := range slices.CompactFunc([]agentsetup.Setup{setup, global}, func(a, b agentsetup.Setup) bool { return a.Root == b.Root }) {
		var err error
		s.Hooks, err = scope.State(client)
		if err != nil {
			c.ui.warn(err.Error())
		}
		if s.Hooks != agentsetup.Absent {
			s.File = wire.Text(scope.File(client))
			s.shown = settingsPath(c.app, scope, scope.File(client))
			s.Trust = setup.Trust(c.ctx, client)
			break
		}
	}
	return s
}

func (c *agentStatusCommand) print(s agentStatusJSON) {
	o := c.out
	title := o.Paint(term.Bold, s.client.Title)
	switch {
	case s.Hooks == agentsetup.Absent && !s.Found:
		o.Printf("%s: %s\n", title, o.Paint(term.Faint, "not found on this machine"))
		return
	case s.Hooks == agentsetup.Absent:
		o.Printf("%s: not connected\n", title)
		return
	case s.Hooks == agentsetup.Outdated:
		o.Printf("%s: the hooks in %s %s\n", title, s.shown, o.Paint(term.Yellow, "are incomplete, or run another copy of snap"))
	default:
		o.Printf("%s: %s in %s\n", title, o.Paint(term.Green, "connected"), s.shown)
	}
	switch s.Trust {
	case agentsetup.Trusted:
		o.Printf("  Trusted:    yes\n")
	case agentsetup.Untrusted:
		o.Printf("  Trusted:    %s; %s\n", o.Paint(term.Red, "no"), s.client.ToDo)
	case agentsetup.TurnedOff:
		o.Printf("  Trusted:    %s; its settings turn hooks off\n", o.Paint(term.Red, "no"))
	default:
		o.Printf("  Trusted:    not known\n")
	}
	if s.LastEvent == nil {
		o.Printf("  Last fired: never\n")
	} else {
		o.Printf("  Last fired: %s (%s)\n", c.env.localTime(s.LastEvent.At), term.QuotePath(string(s.LastEvent.Text)))
	}
	if s.LastError != nil {
		o.Printf("  Last error: %s, %s\n", c.env.localTime(s.LastError.At), o.Paint(term.Red, string(s.LastError.Text)))
	}
}
