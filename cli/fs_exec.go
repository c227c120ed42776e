package cli

import (
	"cmp"
	"context"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/snap/snap/internal/script"
	"github.com/snap/snap/internal/wire"
)

func fsExec(t *fsTarget) *cobra.Command {
	var r script.StartRequest
	cmd := &cobra.Command{
		Use:   "exec CODE",
		Short: "Run JavaScript on a snapshot, and move no label",
		Long: `It prints the finished execution: "result" is the script's value, and "fs" the CA id
that it produced. Console output goes to stderr. A script that fails exits 1.
With - for CODE, it is read from stdin.`,
		Example: `snap fs exec --fs main "await fs.writeFile('/out.txt', 'hello'); 'done'"`,
		Args:    takes(1, 1), ValidArgsFunction: cobra.NoFileCompletions,
	}
	cmd.Flags().StringVar(&r.FS, "fs", "", "start from the label or id `REV`")
	cmd.Flags().StringVar(&r.Run, "run", "", "record it under the run `NAME` ($SNAP_RUN)")
	var timeout time.Duration
	var memory int64
	cmd.Flags().Func("timeout", "stop it after `TIME` (default 30s)", durationInto(&timeout))
	cmd.Flags().Func("memory", "let it hold `SIZE` of memory (default 128MiB)", sizeInto(&memory))
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		r.TimeoutSecs, r.HeapMB = int(timeout/time.Second), int(memory>>20)
		if memory > 0 && r.HeapMB == 0 {
			return usage("--memory is under 1MiB").try("give it a unit, as in 256MiB")
		}
		r.Code, r.Run = args[0], cmp.Or(r.Run, t.getenv("SNAP_RUN"))
		if r.Code == "-" {
			code, err := io.ReadAll(io.LimitReader(t.env.Stdin, 4<<20)) // The runner's own limit is lower.
			r.Code = string(code)
			if err != nil {
				return err
			}
		}
		started, err := fsCall(t.ctx, t, wire.RunJS, r)
		if err != nil {
			return err
		}
		if started.Warning != "" {
			t.warn(started.Warning)
		}
		e, err := t.await(script.IDRequest{ID: started.ID})
		if err != nil {
			_, _ = fsCall(context.WithoutCancel(t.ctx), t, wire.CancelExecution, script.IDRequest{ID: started.ID}) // Otherwise it times out.
			return err
		}
		t.out.json(e)
		if e.Status != script.Completed {
			return exitFailed
		}
		return nil
	}
	return cmd
}

// await passes on a script's console until it ends.
func (t *fsTarget) await(id script.IDRequest) (script.Execution, error) {
	for at, pause := 0, time.Millisecond; ; pause = min(2*pause, 200*time.Millisecond) {
		page, err := fsCall(t.ctx, t, wire.GetExecutionOutput, script.OutputRequest{ID: id.ID, ByteOffset: &at, ByteLimit: 64 << 10})
		if err != nil {
			return script.Execution{}, err
		}
		t.stderr(func(o *output) { o.printf("%s", page.Data) })
		at = page.NextByteOffset
		if at < page.TotalBytes {
			continue
		} else if page.Status != script.Running {
			return fsCall(t.ctx, t, wire.GetExecution, id)
		}
		select {
		case <-t.ctx.Done():
			return script.Execution{}, t.ctx.Err()
		case <-time.After(pause):
		}
	}
}
