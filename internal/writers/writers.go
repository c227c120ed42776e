package writers

import "fmt"

// Writer is a process that has a file open for writing, or mapped so that it can write to it.
type Writer struct {
	Path string // as it was given to [Find]
	// PID is zero if the process cannot be seen, as when it is another user's or outside this container.
	PID     int
	Command string
	// OwnOutput is set if the file is the standard output or error of the calling process.
	OwnOutput bool
}

// Process names the process for a message.
func (w Writer) Process() string {
	switch {
	case w.OwnOutput:
		return "this command's own output"
	case w.PID == 0:
		return "a process of another user or container"
	}
	return fmt.Sprintf("%q, process %d", w.Command, w.PID)
}

// String names the file and the process for a message.
func (w Writer) String() string {
	return fmt.Sprintf("%q (%s)", w.Path, w.Process())
}
