package cli

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/snap/snap/cli/internal/term"
	"github.com/snap/snap/internal/agentsetup"
	"github.com/snap/snap/internal/gitcli"
	"github.com/snap/snap/internal/home"
	"github.com/snap/snap/internal/wire"
	"github.com/snap/snap/repo"
)

type agentCommand struct {
	*app
}

func (c *agentCommand) build() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "agent",
		Short: "Connect coding agents, so that each prompt and tool call can be undone",
		Long: `The agents are claude, codex, gemini, opencode, cursor and copilot. Once one is
connected, each conversation is a run, and each tool call is a step of it. That
covers what shell commands do, to ignored files too.`,
		Example: `snap agent install
snap runs
snap undo --prompt`,
		Args: cobra.ArbitraryArgs, RunE: chooseCommand,
	}
	addCommands(cmd, &agentInstallCommand{app: c.app}, &agentRemoveCommand{app: c.app}, &agentStatusCommand{app: c.app},
		&agentHookCommand{app: c.app}, &agentCheckpointCommand{app: c.app}, &agentWorktreeCommand{app: c.app})
	return cmd
}

func completeAgents() cobra.CompletionFunc {
	return cobra.FixedCompletions(agentsetup.Names(), cobra.ShellCompDirectiveNoFileComp)
}

// agentSetup is for the project at root, or with "" for every project.
func agentSetup(a *app, root string) (agentsetup.Setup, error) {
	folder, err := home.Folder{Path: a.repo.options().Home}.Resolved()
	if err != nil {
		return agentsetup.Setup{}, err
	}
	self, err := os.Executable()
	if err != nil {
		return agentsetup.Setup{}, err
	}
	// The name on PATH may be a symlink that outlasts this version.
	if onPath := a.env.lookPath(a.env.program); sameFolder(onPath, self) {
		self = onPath
	}
	snap := term.ShellWord(self)
	if a.env.getenv("SNAP_HOME")+a.env.getenv("XDG_DATA_HOME") != "" { // An agent may not pass these on.
		snap = "SNAP_HOME=" + term.ShellWord(folder.Path) + " " + snap
	}
	return agentsetup.Setup{Root: root, Snap: snap, Home: folder, Environ: a.env.Environ, Getenv: a.env.getenv, LookPath: a.env.lookPath}, nil
}

// projectRoot is the working directory around the current folder, or else the git checkout, or else that folder.
func projectRoot(a *app) string {
	if folder, err := (home.Folder{Path: a.repo.options().Home}).Resolved(); err == nil {
		if found := folder.Find(a.env.cwd); found != nil {
			return found.Root
		}
	}
	if checkout, found := gitcli.Find(a.env.cwd); found {
		return checkout.Top
	}
	return a.env.cwd
}

// agentScope is the flag that the agent commands share.
type agentScope struct {
	global bool
}

func (s *agentScope) add(cmd *cobra.Command, usage string) {
	cmd.Flags().BoolVar(&s.global, "global", false, usage)
	cmd.ValidArgsFunction = completeAgents()
}

func (s *agentScope) setup(a *app) (agentsetup.Setup, error) {
	if !s.global {
		return agentSetup(a, projectRoot(a))
	}
	if !filepath.IsAbs(a.env.getenv("HOME")) {
		return agentsetup.Setup{}, fail("the agents' own settings are in your home folder, and HOME is not set").Advise("set it, or leave out --global")
	}
	return agentSetup(a, "")
}

// settingsPath shows a settings file as it would be typed here.
func settingsPath(a *app, s agentsetup.Setup, file string) string {
	if rel, err := filepath.Rel(a.env.cwd, file); err == nil && s.Root != "" {
		return term.QuotePath(rel)
	}
	return term.QuotePath(file)
}

type agentChangeJSON struct {
	Agent    string    `json:"agent"`
	File     wire.Text `json:"file"`
	Changed  bool      `json:"changed"`
	Excluded bool      `json:"excluded"`
	ToDo     string    `json:"to_do,omitempty"`
}

type agentChangesJSON struct {
	Agents []agentChangeJSON `json:"agents"`
}

func (j *agentChangesJSON) add(client agentsetup.Client, change agentsetup.Change, toDo string) {
	j.Agents = append(j.Agents, agentChangeJSON{Agent: client.Name, File: wire.Text(change.File), Changed: change.Changed, Excluded: change.Excluded, ToDo: toDo})
}

type agentInstallCommand struct {
	*app
	scope agentScope
	forks bool
}

func (c *agentInstallCommand) build() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "install [NAME...]",
		Short: "Put snap's hooks in the agents' settings, and start recording",
		Long: `With no name it connects each agent that it finds on this machine. It keeps all
other settings and comments, and does no harm when repeated. A settings file that
it has to create is kept out of git.`,
		Example: `snap agent install
snap agent install claude codex
snap agent install --global   # record any git checkout that an agent works in`,
		RunE: c.run,
	}
	c.scope.add(cmd, "use your own settings, for every git checkout")
	cmd.Flags().BoolVar(&c.forks, "forks", false, "make Claude Code's worktrees forks, which have the ignored files too")
	cmd.MarkFlagsMutuallyExclusive("forks", "global")
	return cmd
}

func (c *agentInstallCommand) run(_ *cobra.Command, names []string) error {
	setup, err := c.scope.setup(c.app)
	if err != nil {
		return err
	}
	setup.Forks = c.forks
	clients, err := agentsetup.Named(names)
	if err != nil {
		return err
	}
	if len(names) == 0 {
		clients = setup.Found()
	}
	if len(clients) == 0 {
		return fail("no coding agent was found on this machine").Advise("name one to connect it anyway: %s", strings.Join(agentsetup.Names(), ", "))
	}
	if !c.scope.global {
		if err := c.startRecording(setup.Root); err != nil {
			return err
		}
	}

	result := agentChangesJSON{Agents: []agentChangeJSON{}}
	var failures []error
	for _, client := range clients {
		change, err := setup.Install(c.ctx, client)
		if err != nil {
			failures = append(failures, err)
			continue
		}
		toDo := c.toDo(setup, client)
		result.add(client, change, toDo)
		c.printChange(setup, client, change, toDo)
	}
	if !c.scope.global {
		failures = append(failures, c.takeCheckpoint())
	}
	if c.ui.json {
		c.out.JSON(result)
	}
	if slices.ContainsFunc(result.Agents, func(a agentChangeJSON) bool { return a.Changed }) {
		c.ui.hint("restart any agent that is running, so that it reads its hooks")
		c.ui.hint("`snap runs` shows what it then does, and `snap undo --prompt` takes back your last prompt")
	}
	return lastFailure(c.ui, failures)
}

// lastFailure shows all but the last of some errors as warnings, and returns that one.
func lastFailure(ui *console, failures []error) (last error) {
	for _, err := range failures {
		if err != nil && last != nil {
			ui.warn(last.Error())
		}
		if err != nil {
			last = err
		}
	}
	return last
}

func (c *agentInstallCommand) startRecording(root string) error {
	if home.IsInside(c.env.getenv("HOME"), root) {
		return fail("%s holds your whole home folder, and is no project", term.QuotePath(root)).Advise("change to a project, or use --global")
	}
	d, created, err := repo.InitDir(c.ctx, root, c.repo.namedStore(), c.repo.options())
	if err != nil {
		return err
	}
	c.repo.dir = d
	c.repo.store = d.Store()
	if created {
		c.ui.confirm("Recording %s", term.QuotePath(root))
	}
	return nil
}

func (c *agentInstallCommand) takeCheckpoint() error {
	err := c.repo.dir.Checkpoint(c.ctx, "agent install")
	if errors.Is(err, repo.ErrBusy) { // A run is under way, and has its own.
		return nil
	}
	if err == nil {
		c.ui.confirm("Saved the files as they are now")
	}
	return err
}

func (c *agentInstallCommand) toDo(setup agentsetup.Setup, client agentsetup.Client) string {
	switch setup.Trust(c.ctx, client) {
	case agentsetup.Trusted:
		return ""
	case agentsetup.TurnedOff:
		return "turn hooks back on in the settings of " + client.Title
	}
	return client.ToDo
}

func (c *agentInstallCommand) printChange(setup agentsetup.Setup, client agentsetup.Client, change agentsetup.Change, toDo string) {
	file := settingsPath(c.app, setup, change.File)
	switch {
	case !change.Changed:
		c.ui.confirm("%s: already connected in %s", client.Title, file)
	case change.Excluded:
		c.ui.confirm("%s: created %s, and added it to git's info/exclude", client.Title, file)
	case change.Created:
		c.ui.confirm("%s: created %s", client.Title, file)
	default:
		c.ui.confirm("%s: added hooks to %s", client.Title, file)
	}
	if change.Changed && setup.IsShared(c.ctx, client) {
		c.ui.confirm("  To do: leave those hooks out of your git commits, since they name a path on this machine")
	}
	if toDo != "" {
		c.ui.confirm("  To do: %s", toDo)
	}
}

type agentRemoveCommand struct {
	*app
	scope agentScope
}

func (c *agentRemoveCommand) build() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "remove [NAME...]",
		Aliases: []string{"uninstall"},
		Short:   "Take snap's hooks out of the agents' settings",
		Long:    "It takes out exactly what install put in. What has been recorded stays.",
		Example: `snap agent remove
snap agent remove codex --global`,
		RunE: c.run,
	}
	c.scope.add(cmd, "take them out of your own settings")
	return cmd
}

func namedOrAllAgents(names []string) ([]agentsetup.Client, error) {
	if len(names) == 0 {
		return agentsetup.Clients(), nil
	}
	return agentsetup.Named(names)
}

func (c *agentRemoveCommand) run(_ *cobra.Command, names []string) error {
	setup, err := c.scope.setup(c.app)
	if err != nil {
		return err
	}
	clients, err := namedOrAllAgents(names)
	if err != nil {
		return err
	}
	result := agentChangesJSON{Agents: []agentChangeJSON{}}
	var failures []error
	for _, client := range clients {
		change, err := setup.Remove(client)
		switch {
		case err != nil:
			failures = append(failures, err)
			continue
		case !change.Changed:
			continue
		case change.Created:
			c.ui.confirm("%s: deleted %s", client.Title, settingsPath(c.app, setup, change.File))
		default:
			c.ui.confirm("%s: took the hooks out of %s", client.Title, settingsPath(c.app, setup, change.File))
		}
		result.add(client, change, "")
	}
	if c.ui.json {
		c.out.JSON(result)
	}
	if len(result.Agents)+len(failures) == 0 {
		c.ui.confirm("There were no hooks to take out")
	}
	c.hintGlobal(setup, clients)
	return lastFailure(c.ui, failures)
}

func (c *agentRemoveCommand) hintGlobal(setup agentsetup.Setup, clients []agentsetup.Client) {
	setup.Root = ""
	for _, client := range clients {
		if state, _ := setup.State(client); state != agentsetup.Absent { // A file that cannot be read has none that run.
			c.ui.hint("%s is still connected for every project; `snap agent remove --global` ends that", client.Title)
		}
	}
}
