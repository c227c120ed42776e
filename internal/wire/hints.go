package wire

import "github.com/snap/snap/internal/nextstep"

// hints words the steps that a caller can take with a tool or a field of a request. The rest get plain words.
var hints = nextstep.Wording{
	nextstep.AllowUnlogged:       "fs_log of $1 lists where it has been; `allow_unlogged` resets there anyway",
	nextstep.AllowUnrelated:      "check that both are the same project; `allow_unrelated_histories` merges them anyway",
	nextstep.CheckReceipt:        "repeat the call with the `request_id` $1: it lands only once",
	nextstep.DiffKeys:            "fs_diff with `from` $1 and `to` $2 shows how they were",
	nextstep.ExplainFile:         "explain lists the commits that wrote it",
	nextstep.FindMovedFile:       "explain shows when a file was deleted or renamed",
	nextstep.LabelSnapshot:       "fs_label with the `ca_id` $1 makes a label there",
	nextstep.ListDirectory:       "fs_list lists a directory",
	nextstep.ListFiles:           "fs_list with the `label` $1 and `recursive` lists what is",
	nextstep.ListFilesOfID:       "fs_list with the `label` $1 lists its files",
	nextstep.ListIDs:             "fs_log lists the ids that a label has been at",
	nextstep.ListKeys:            "kv_list lists the keys",
	nextstep.ListLabels:          "fs_ls lists the labels",
	nextstep.ListLabelsAndTags:   "check the spelling; fs_ls lists the labels",
	nextstep.ListNames:           "check the spelling; fs_ls lists the labels",
	nextstep.ListRuns:            "timeline lists the runs",
	nextstep.NameOrCreateLabel:   "name one in `label`; fs_ls lists them, and fs_label makes one",
	nextstep.NameWhatToUndo:      "say what to undo with `commit` or `of_run`",
	nextstep.PreferSide:          "nothing has changed; with `prefer`, ours keeps the later changes, and theirs undoes them too",
	nextstep.PullThenPush:        "fs_merge your snapshot with `current`; then fs_push the result, with `current` as `expected`",
	nextstep.RevertEdits:         "fs_revert with the `commit` $1 undoes those edits",
	nextstep.RevertEditsOrCommit: "fs_revert with the `commit` $1 undoes those edits, and with $2 the commit $3; timeline lists earlier runs",
	nextstep.SayExpected:         "say in `expected` which head you expect, such as $1",
	nextstep.SeeHistory:          "fs_log lists a label's moves",
	nextstep.SeeReflog:           "fs_log of $1 lists them",
	nextstep.SeeReflogMoves:      "fs_log of $1 lists its moves",
	nextstep.SeeWhatCommitsDid:   "it may be undone already; fs_diff shows what a commit did",
	nextstep.ShowRun:             "show_run with the `run` $1 shows what it did",
	nextstep.UseCommitID:         "use the commit id, which fs_log shows",
	nextstep.UseNewRequestID:     "use a new `request_id`; $1 belongs to an earlier call",
}
