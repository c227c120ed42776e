package script

import "time"

// Status is how far an execution has got.
type Status string

// The states of an execution. All but the first are final.
const (
	Running     Status = "running"
	Completed   Status = "completed"
	Failed      Status = "failed"
	Interrupted Status = "cancelled"
	TimedOut    Status = "timed_out"
)

// StartRequest is a script to run.
type StartRequest struct {
	Code        string            `json:"code" jsonschema:"JavaScript to run. It has top-level await, console, Buffer, TextEncoder, TextDecoder and a global fs like Node's fs.promises, and nothing of the host. The value of its last statement is the result."`
	FS          string            `json:"fs,omitempty" jsonschema:"The files to start from: a label, or a 64-hex CA id or commit id. An unknown label, or none, starts empty; for an unknown label the reply has a warning. No label moves: push the execution's fs to keep its changes."`
	TimeoutSecs int               `json:"execution_timeout_secs,omitempty" jsonschema:"Seconds after which the script is stopped. The default is 30."`
	HeapMB      int               `json:"heap_memory_max_mb,omitempty" jsonschema:"The most memory that the script may hold, in MiB. The default is 128."`
	Tags        map[string]string `json:"tags,omitempty" jsonschema:"Names and values to record with the execution's span."`
	Run         string            `json:"run,omitempty" jsonschema:"The run that this execution belongs to, so that related actions can be shown or reverted together."`
}

// Started names an execution that has begun.
type Started struct {
	ID      string `json:"execution_id"`
	Warning string `json:"warning,omitempty"` // as in [Execution]
}

// IDRequest names an execution.
type IDRequest struct {
	ID string `json:"execution_id" jsonschema:"The id that run_js returned."`
}

// Summary is an execution as a list shows it.
type Summary struct {
	ID          string     `json:"execution_id"`
	Status      Status     `json:"status"`
	StartedAt   time.Time  `json:"started_at"`
	CompletedAt *time.Time `json:"completed_at"`
}

// Execution is the state of one script. Result, FS and Commit are set only once it has completed.
type Execution struct {
	Summary
	Result    *string  `json:"result"`
	Heap      *string  `json:"heap"` // always null
	FS        *string  `json:"fs"`
	Commit    *string  `json:"commit"`
	Error     *string  `json:"error"`
	Artifacts []string `json:"artifacts"`         // always empty
	Warning   string   `json:"warning,omitempty"` // set if the label to start from does not exist
}

// List is the executions that are remembered, oldest first.
type List struct {
	Executions []Summary `json:"executions"`
}

// Cancelled says whether an execution was stopped, and if not, why.
type Cancelled struct {
	OK    bool    `json:"ok"`
	Error *string `json:"error"`
}

// OutputRequest asks for a page of console output: by bytes if either byte field is set, else by lines.
type OutputRequest struct {
	ID         string `json:"execution_id" jsonschema:"The id that run_js returned."`
	LineOffset int    `json:"line_offset,omitempty" jsonschema:"The first line to return, counting from 1. Pass next_line_offset to read on."`
	LineLimit  int    `json:"line_limit,omitempty" jsonschema:"How many lines to return. The default is 100."`
	ByteOffset *int   `json:"byte_offset,omitempty" jsonschema:"The first byte to return, counting from 0. Setting it pages by bytes instead of lines. Pass next_byte_offset to read on."`
	ByteLimit  int    `json:"byte_limit,omitempty" jsonschema:"How many bytes to return when paging by bytes. The default is 4096."`
}

// Output is a page of console output. Lines count from 1 and EndLine is
// included; bytes count from 0 and EndByte is not.
type Output struct {
	ID             string `json:"execution_id"`
	Data           string `json:"data"`
	Status         Status `json:"status"`
	HasMore        bool   `json:"has_more"`
	StartLine      int    `json:"start_line"`
	EndLine        int    `json:"end_line"`
	NextLineOffset int    `json:"next_line_offset"`
	TotalLines     int    `json:"total_lines"`
	StartByte      int    `json:"start_byte"`
	EndByte        int    `json:"end_byte"`
	NextByteOffset int    `json:"next_byte_offset"`
	TotalBytes     int    `json:"total_bytes"`
}
