package agent

import (
	"encoding/json"
	"os"
	"slices"
	"time"

	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/internal/home"
)

// Journal keeps the latest news of the hooks in one directory. Losing it costs nothing but that news.
type Journal struct {
	Home home.Folder
	Root string // Empty for the news of no directory, or when reading, of every one.
}

// Entry is one piece of news. The zero Entry is none.
type Entry struct {
	At   time.Time
	Text string
}

// Unknown stands for the client of an event that could not be read.
const Unknown = "unknown"

// Note keeps an event's name, and what went wrong with it, if anything did.
func (j Journal) Note(e Event, at time.Time, trouble error) {
	client := e.Client
	if !slices.Contains([]string{Claude, Codex, Gemini, Opencode, Cursor, Copilot}, client) {
		client = Unknown
	}
	if j.Home.Path == "" || j.Home.MakeAgentsFolder() != nil {
		return
	}
	j.write(client+".event", Entry{At: at, Text: clip(e.Name, 100)})
	if trouble != nil {
		j.write(client+".error", Entry{At: at, Text: clip(trouble.Error(), 2000)})
	}
}

func (j Journal) write(name string, entry Entry) {
	text, _ := json.Marshal(entry) // It is a time and a string.
	disk.Overwrite(j.Home.AgentFile(j.Root, name), text)
}

// LastEvent is the one that a client's hooks last got.
func (j Journal) LastEvent(client string) Entry { return j.read(client + ".event") }

// LastError is what last went wrong in them.
func (j Journal) LastError(client string) Entry { return j.read(client + ".error") }

func (j Journal) read(name string) Entry {
	files := []string{j.Home.AgentFile(j.Root, name)}
	if j.Root == "" {
		files = j.Home.AgentFiles(name)
	}
	var newest Entry
	for _, file := range files {
		var entry Entry
		text, _ := os.ReadFile(file) // One that is missing or torn is no news.
		if json.Unmarshal(text, &entry) == nil && entry.At.After(newest.At) {
			newest = entry
		}
	}
	return newest
}
