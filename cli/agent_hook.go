package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/snap/snap/internal/agent"
	"github.com/snap/snap/internal/channel"
	"github.com/snap/snap/internal/gitcli"
	"github.com/snap/snap/internal/home"
	"github.com/snap/snap/repo"
)

// neverFails is the annotation of a command that exits 0 even if it is misused.
const neverFails = "never-fails"

type agentHookCommand struct {
	*app
	init bool

	mutex    sync.Mutex // Guards the rest, since the work may outlast its time.
	root     string
	warnings []error
}

func (c *agentHookCommand) build() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "hook",
		Short: "Record one event of an agent's, from stdin",
		Long: `This is what the installed hooks run. It knows the agent by the event. So that it
never blocks an agent, it prints nothing, exits 0 and gives up before the agent's
time limit. Errors show in ` + "`snap agent status`.",
		Example:     "snap agent hook < event.json",
		Annotations: map[string]string{neverFails: "true"},
		RunE:        c.run,
	}
	cmd.Flags().BoolVar(&c.init, "init", false, "start recording the agent's git checkout, if need be")
	return cmd
}

func (c *agentHookCommand) run(*cobra.Command, []string) error {
	const readLimit = 20 * time.Second
	started := time.Now()
	e, err := within(c.ctx, readLimit, func(context.Context) (agent.Event, error) { return agent.Parse(c.env.Stdin) })
	if err != nil {
		c.note(projectRoot(c.app), e, err)
		return nil
	}
	_, err = within(c.ctx, e.TimeLimit()-time.Since(started), func(ctx context.Context) (struct{}, error) { return struct{}{}, c.record(ctx, e) })

	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.root == "" {
		return nil
	}
	if errors.Is(err, errTimeLimit) && e.Kind == agent.BeforeCall {
		c.checkpointInBackground(c.root)
	}
	c.note(c.root, e, errors.Join(append(c.warnings, err)...))
	return nil
}

func (c *agentHookCommand) note(root string, e agent.Event, trouble error) {
	if trouble != nil {
		trouble = errors.New(c.env.withoutSecrets(trouble.Error()))
	}
	agent.Journal{Home: home.Folder{Path: c.repo.options().Home}, Root: root}.Note(e, c.env.Now(), trouble)
}

var errTimeLimit = errors.New("the hook ran out of time, and let the agent go on")

// within stops waiting for work after a time, whatever it is doing. The store is safe from a process that ends at any moment.
func within[T any](ctx context.Context, limit time.Duration, work func(context.Context) (T, error)) (none T, _ error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), limit)
	defer cancel()
	var result T
	done := make(chan error, 1)
	go func() {
		defer func() {
			if cause := recover(); cause != nil {
				done <- fmt.Errorf("snap has a bug: %v", cause)
			}
		}()
		var err error
		result, err = work(ctx)
		done <- err
	}()
	select {
	case err := <-done:
		if err != nil && ctx.Err() != nil {
			return none, errTimeLimit
		}
		return result, err
	case <-ctx.Done():
		return none, errTimeLimit
	}
}

func (c *agentHookCommand) record(ctx context.Context, e agent.Event) error {
	if socket := c.env.getenv(channel.SocketVariable); socket != "" { // Its server keeps the journal.
		return channel.Client(socket).Record(ctx, e)
	}
	own := &repository{ctx: ctx, env: c.env, ui: c.ui} // Run must not close what may still be at work.
	o := c.options(own)
	root, isRecorded := c.findRoot(e, o)
	if !isRecorded && (!c.init || root == "") {
		return nil
	}
	c.mutex.Lock()
	c.root = root
	c.mutex.Unlock()

	var d *repo.Dir
	var err error
	if isRecorded {
		d, err = repo.OpenDir(ctx, root, o)
	} else {
		d, err = agent.StartRecording(ctx, root, o)
	}
	if err != nil {
		return err
	}
	own.dir = d
	own.store = d.Store()
	defer d.Close() //nolint:errcheck // What it recorded is already durable.
	return agent.Recorder{Dir: d, Parent: c.env.getenv(channel.SpanVariable)}.Record(ctx, e)
}

// options are those of a command that has nobody to talk to.
func (c *agentHookCommand) options(own *repository) repo.Options {
	o := own.options()
	o.Warn = func(message string) {
		c.mutex.Lock()
		defer c.mutex.Unlock()
		c.warnings = append(c.warnings, errors.New(message))
	}
	o.Notify = func(string) {}
	o.Progress = nil
	o.ConfirmFirst = func(string) bool { return false }
	return o
}

// findRoot returns the working directory that an event belongs to. If there is none, it returns any git checkout that could become one.
func (c *agentHookCommand) findRoot(e agent.Event, o repo.Options) (root string, isRecorded bool) {
	folder, err := home.Folder{Path: o.Home}.Resolved()
	if err != nil {
		return "", false
	}
	// An agent may have left its project for a while.
	for _, start := range []string{cmp.Or(e.Folder, c.env.cwd), c.env.getenv("CLAUDE_PROJECT_DIR")} {
		if start == "" {
			continue
		}
		if found, err := folder.Locate(start); err == nil {
			return found.Root, true
		}
		if checkout, found := gitcli.Find(start); found && c.init && !home.IsInside(o.UserHome, checkout.Top) {
			return checkout.Top, false
		}
	}
	return "", false
}

// checkpointInBackground lets a first checkpoint that no hook has time for be finished, so that later hooks are quick.
func (c *agentHookCommand) checkpointInBackground(root string) {
	cmd, err := c.env.background(context.Background(), c.repo.options().Home, "-C", root, "agent", "checkpoint")
	if err != nil {
		return
	}
	cmd.Env = append(cmd.Env, "PATH="+c.env.getenv("PATH")) // It asks git what is ignored.
	if cmd.Start() == nil {
		go cmd.Wait() //nolint:errcheck // It only reaps.
	}
}

type agentCheckpointCommand struct {
	*app
}

func (c *agentCheckpointCommand) build() *cobra.Command {
	return &cobra.Command{
		Use: "checkpoint", Short: "Save the files as they are, for a hook that had no time to", Example: "snap agent checkpoint", Hidden: true, Args: takes(0, 0),
		RunE: c.run,
	}
}

func (c *agentCheckpointCommand) run(*cobra.Command, []string) error {
	d, err := c.repo.openDir()
	if err != nil {
		return err
	}
	return d.Checkpoint(c.ctx, "an agent's next step")
}
