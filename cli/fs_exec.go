package cli

import (
	"context"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/snap/snap/cli/internal/term"
	"github.com/snap/snap/internal/script"
	"github.com/snap/snap/internal/wire"
)

type fsExecCommand struct {
	*fsTarget
	fs, runFlag string
	timeout     time.Duration
	memory      int64
}

func (c *fsExecCommand) build() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "exec CODE",
		Short: "Run JavaScript on a snapshot, and move no label",
		Long: `It prints the finished execution: "result" is the script's value, and "fs" the CA id
that it produced. Console output goes to stderr. A script that fails exits 1.
With - for CODE, it is read from stdin.`,
		Example: `snap fs exec --fs main "await fs.writeFile('/out.txt', 'hello'); 'done'"`,
		Args:    takes(1, 1), ValidArgsFunction: cobra.NoFileCompletions, RunE: c.run,
	}
	cmd.Flags().StringVar(&c.fs, "fs", "", "start from the label or id `REV`")
	cmd.Flags().StringVar(&c.runFlag, "run", "", "record it under the run `NAME` ($SNAP_RUN)")
	cmd.Flags().Func("timeout", "stop it after `TIME` (default 30s)", durationInto(&c.timeout))
	cmd.Flags().Func("memory", "let it hold `SIZE` of memory (default 128MiB)", sizeInto(&c.memory))
	return cmd
}

func (c *fsExecCommand) run(_ *cobra.Command, args []string) error {
	r := script.StartRequest{
		Code: args[0], FS: c.fs, Run: c.env.runName(c.runFlag),
		TimeoutSecs: int(c.timeout / time.Second), HeapMB: int(c.memory >> 20),
	}
	if c.memory > 0 && r.HeapMB == 0 {
		return usage("--memory is under 1MiB").Advise("give it a unit, as in 256MiB")
	}
	if r.Code == "-" {
		code, err := io.ReadAll(io.LimitReader(c.env.Stdin, 4<<20)) // The runner's own limit is lower.
		if err != nil {
			return err
		}
		r.Code = string(code)
	}
	started, err := fsCall(c.ctx, c.fsTarget, wire.RunJS, r)
	if err != nil {
		return err
	}
	if started.Warning != "" {
		c.ui.warn(started.Warning)
	}
	e, err := c.await(script.IDRequest{ID: started.ID})
	if err != nil {
		_, _ = fsCall(context.WithoutCancel(c.ctx), c.fsTarget, wire.CancelExecution, script.IDRequest{ID: started.ID}) // Otherwise it times out.
		return err
	}
	c.out.JSON(e)
	if e.Status != script.Completed {
		return exitFailed
	}
	return nil
}

// await passes on a script's console until it ends.
func (c *fsExecCommand) await(id script.IDRequest) (script.Execution, error) {
	for at, pause := 0, time.Millisecond; ; pause = min(2*pause, 200*time.Millisecond) {
		page, err := fsCall(c.ctx, c.fsTarget, wire.GetExecutionOutput, script.OutputRequest{ID: id.ID, ByteOffset: &at, ByteLimit: 64 << 10})
		if err != nil {
			return script.Execution{}, err
		}
		c.ui.stderr(func(o *term.Output) { o.Printf("%s", page.Data) })
		at = page.NextByteOffset
		if at < page.TotalBytes {
			continue
		}
		if page.Status != script.Running {
			return fsCall(c.ctx, c.fsTarget, wire.GetExecution, id)
		}
		select {
		case <-c.ctx.Done():
			return script.Execution{}, c.ctx.Err()
		case <-time.After(pause):
		}
	}
}
