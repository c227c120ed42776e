package wire

import "github.com/snap/snap/internal/script"

// The operations that `snap fs` uses.
var (
	Ls = operation("fs_ls", "GET /api/fs/labels", Reads, (*Service).ls,
		"List the labels (branches) and the snapshot that each is at.")
	Pull = operation("fs_pull", "GET /api/fs/labels/{label}", Reads, (*Service).pull,
		"Get the CA id (content id) and commit that a label is at. Keep the CA id to pass to fs_push as `expected`.")
	Label = operation("fs_label", "POST /api/fs/labels", Overwrites, (*Service).label,
		"Make a label at a snapshot, which forks it and copies nothing, or repoint one that exists.")
	Log = operation("fs_log", "GET /api/fs/labels/{label}/log", Reads, (*Service).log,
		"List a label's moves, oldest first. fs_reset can return to any of them.")
	Push = operation("fs_push", "POST /api/fs/push", Overwrites, (*Service).push,
		"Advance a label to a snapshot, if it is still at `expected`. If the status is `rejected`, another writer came first: "+
			"fs_merge your snapshot with `current`, with the old `expected` as `base`, and push the result expecting `current`.")
	Reset = operation("fs_reset", "POST /api/fs/reset", Overwrites, (*Service).reset,
		"Move a label to a snapshot in its log. What it moves past stays in the log. To undo one change and keep later ones, use fs_revert.")
	Merge = operation("fs_merge", "POST /api/fs/merge", Adds, (*Service).merge,
		"Merge two snapshots into a new one, and move no label. The status is `merged` with a ca_id, or `conflict` with each file's markers.")

	RunJS = operation("run_js", "POST /api/exec", Adds, (*Service).runJS,
		"Start JavaScript on a snapshot. It has top-level await, console, and a global `fs` like Node's fs.promises, and reaches nothing else. "+
			"Poll get_execution: its `fs` is the resulting snapshot, which no label has until you fs_push it.")
	GetExecution = operation("get_execution", "GET /api/executions/{execution_id}", Reads, ofScripts((*script.Runner).Get),
		"Get a script's status and, once it has completed, its result and the CA id of the snapshot that it produced.")
	GetExecutionOutput = operation("get_execution_output", "GET /api/executions/{execution_id}/output", Reads, ofScripts((*script.Runner).Output),
		"Read a page of what a script has written to the console, by lines or by bytes.")
	CancelExecution = operation("cancel_execution", "POST /api/executions/{execution_id}/cancel", Overwrites, ofScripts((*script.Runner).Cancel),
		"Stop a running script, and drop what it wrote.")
)

// Endpoints is every operation. The label and execution calls ignore unknown fields, as
// the clients of that interface expect, and so do reads. Every other change is strict.
func Endpoints() []Endpoint {
	return []Endpoint{
		Ls, Pull, Label, Log, Push, Reset, Merge, RunJS, GetExecution, GetExecutionOutput, CancelExecution,
		operation("list_executions", "GET /api/executions", Reads, ofScripts((*script.Runner).List), "List the recent scripts and their status."),

		operation("fs_read", "GET /api/fs/read", Reads, (*Service).read,
			"Read a file, or the target of a symlink. Text comes as it is, and other bytes as base64. A long file comes in pages: go on from `next_offset`."),
		operation("fs_list", "GET /api/fs/list", Reads, (*Service).list, "List a directory, or with `recursive` all beneath it."),
		operation("fs_stat", "GET /api/fs/stat", Reads, (*Service).stat, "Get the type, mode, size and content id of a path. It follows no symlink."),
		operation("fs_diff", "GET /api/fs/diff", Reads, (*Service).diff,
			"List what differs between two versions, by default what the label's last commit changed. With `patch`, each change has its unified diff."),
		strict("fs_write", "POST /api/fs/write", Overwrites, (*Service).write, "Create or replace a whole file, and make its parents, as one commit."),
		strict("fs_mkdir", "POST /api/fs/mkdir", Adds, (*Service).mkdir, "Make a directory and its parents, as one commit."),
		strict("fs_remove", "POST /api/fs/remove", Overwrites, (*Service).remove, "Delete a file or directory, as one commit. fs_revert brings it back."),
		strict("fs_rename", "POST /api/fs/rename", Overwrites, (*Service).rename, "Move a file or directory, replacing a file that is in the way, as one commit."),
		strict("fs_copy", "POST /api/fs/copy", Overwrites, (*Service).copy, "Copy a file or a whole directory, as one commit. The copy shares the content, so it takes no space."),
		strict("fs_link", "POST /api/fs/link", Adds, (*Service).link, "Give a file a second name, a hard link, as one commit."),
		strict("fs_symlink", "POST /api/fs/symlink", Adds, (*Service).symlink, "Make a symlink, as one commit."),
		strict("fs_chmod", "POST /api/fs/chmod", Overwrites, (*Service).chmod, "Set the permissions of a file or directory, as one commit."),
		strict("fs_revert", "POST /api/fs/revert", Overwrites, (*Service).revert,
			"Undo one commit, or all of one run, with a new commit that keeps later work. With `to`, undo everything since that version. "+
				"A conflict changes nothing, and nor does `dry_run`. In a working directory it puts ignored files back too, and `private` counts them."),
		strict("fs_tag", "POST /api/fs/tag", Adds, (*Service).tag, "Make a savepoint: a name that never moves. fs_revert with `to` returns to it."),

		operation("kv_get", "GET /api/kv/get", Reads, (*Service).getKey, "Read a key's value, in pages as fs_read does. Keys fork, merge and revert with the files."),
		operation("kv_list", "GET /api/kv/list", Reads, (*Service).listKeys, "List the keys that start with a prefix."),
		strict("kv_set", "POST /api/kv/set", Overwrites, (*Service).setKey, "Set a key's value, as one commit."),
		strict("kv_delete", "POST /api/kv/delete", Overwrites, (*Service).deleteKey, "Delete a key, as one commit."),

		operation("explain", "GET /api/history/explain", Reads, (*Service).explain, "List the commits, actions and runs that wrote a path, newest first, across renames."),
		operation("timeline", "GET /api/history/timeline", Reads, (*Service).timeline, "List the runs, newest first, with their status and how many files each changed."),
		operation("show_run", "GET /api/history/run", Reads, (*Service).showRun, "Show what one run did: the paths and keys that it wrote, and each action with its commit."),
		operation("tool_stats", "GET /api/history/stats", Reads, (*Service).toolStats, "Count the recorded actions by name, with their failures and times."),
	}
}
