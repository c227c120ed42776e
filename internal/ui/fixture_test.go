package ui_test

import (
	"cmp"
	"errors"
	"image"
	"image/color"
	"image/draw"
	"image/png"
	"io"
	"net"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/snap/snap/internal/ui"
	"github.com/snap/snap/repo"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
)

// project is a working directory whose pages are being served.
type project struct {
	*testing.T
	dir   *repo.Dir
	url   string // with the token
	root  string // the address of the timeline
	run   string
	steps int
	clock atomic.Int64
}

const conversation = "night"

func newProject(t *testing.T) *project {
	p := &project{T: t, run: repo.ConversationRun("claude", conversation)}
	var notes ui.Notes
	start := time.Date(2026, 1, 31, 23, 40, 0, 0, time.UTC)
	o := repo.Options{
		Home:   t.TempDir(),
		Warn:   notes.Add,
		Now:    func() time.Time { return start.Add(time.Duration(p.clock.Add(170)) * time.Millisecond) },
		Author: func() (string, string) { return "Tester", "tester@example.com" },
	}
	var err error
	p.dir, _, err = repo.InitDir(t.Context(), filepath.Join(t.TempDir(), "shop"), "", o)
	assert.NoError(t, err)
	l := assert.Must(net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}))(t)
	pages := ui.New(p.dir, &notes, l.Addr().(*net.TCPAddr))
	p.url = pages.URL()
	p.root, _, _ = strings.Cut(p.url, "?")
	stopped := make(chan error)
	go func() { stopped <- pages.Serve(t.Context(), l) }()
	t.Cleanup(func() { assert.NoError(t, errors.Join(<-stopped, p.dir.Close())) })
	return p
}

func (p *project) path(name string) string { return filepath.Join(p.dir.Root(), name) }

func (p *project) read(name string) string { return testenv.ReadFile(p, p.path(name)) }

func (p *project) write(name, content string) {
	assert.NoError(p, os.MkdirAll(filepath.Dir(p.path(name)), 0o755))
	testenv.WriteFile(p, p.path(name), content)
}

func (p *project) replace(name, old, now string) {
	assert.Equal(p, name+" has "+old, strings.Contains(p.read(name), old), true)
	p.write(name, strings.Replace(p.read(name), old, now, 1))
}

func (p *project) commit(message string) {
	assert.Must(p.dir.Commit(p.Context(), repo.CommitOptions{Message: message}))(p)
}

func (p *project) prompt(text string) {
	p.clock.Add(200_000)
	assert.NoError(p, p.dir.RecordPrompt(p.Context(), repo.PromptOptions{Agent: "claude", Conversation: conversation, Text: text}))
}

// begin opens an agent's step. end returns the address of its page.
func (p *project) begin(title string, paths ...string) (end func(exitCode int) string) {
	p.steps++
	p.clock.Add(4000)
	id := strconv.Itoa(p.steps)
	tool, subject, _ := strings.Cut(title, " ")
	o := repo.SpanOptions{Run: p.run, Name: strings.TrimSuffix(tool, ":"), ID: id, Title: title, Input: "{}", Paths: paths, ReadOnly: tool == "Read"}
	if o.ReadOnly {
		o.Args = []string{subject}
	}
	span := assert.Must(p.dir.BeginSpan(p.Context(), o))(p).Span
	return func(exitCode int) string {
		assert.Must(p.dir.EndSpanWith(p.Context(), repo.SpanEnding{ID: id, ExitCode: exitCode}))(p)
		return "changes?step=" + span.ID
	}
}

func (p *project) step(title string, work func()) string {
	end := p.begin(title)
	work()
	return end(0)
}

const cart = `import { prices } from "./prices.js";

// A cart holds quantities by product id.
export class Cart {
  constructor() {
    this.items = new Map();
  }

  add(id, quantity = 1) {
    this.items.set(id, (this.items.get(id) ?? 0) + quantity);
  }

  remove(id) {
    this.items.delete(id);
  }

  get size() {
    return this.items.size;
  }

  total() {
    let sum = 0;
    for (const [id, quantity] of this.items) {
      sum += prices[id] * quantity;
    }
    return sum;
  }
}
`

func picture(t testing.TB, fill color.RGBA) string {
	canvas := image.NewRGBA(image.Rect(0, 0, 160, 100))
	draw.Draw(canvas, image.Rect(20, 20, 140, 80), image.NewUniform(fill), image.Point{}, draw.Src)
	var encoded strings.Builder
	assert.NoError(t, png.Encode(&encoded, canvas))
	return encoded.String()
}

const secret = "sk-never-sent-4471"

// night is the addresses of some steps of a conversation with three prompts.
type night struct{ discount, bad, tidy string }

func (p *project) workANight() (n night) {
	p.write(".gitignore", ".env\ndist\n")
	p.write(".env", "KEY="+secret+"\n")
	p.write("src/cart.js", cart)
	p.write("src/prices.js", "export const prices = { tea: 350, mug: 900 };\n")
	p.write("assets/logo.png", picture(p, color.RGBA{R: 230, G: 120, B: 40, A: 255}))
	p.write("deploy.sh", "#!/bin/sh\nrsync -a dist/ \"$TARGET\"\n")
	p.write("README.md", "# Shop\n")
	p.commit("Start the shop")

	p.prompt("Add discount codes to the cart, with tests")
	p.step("Read src/cart.js", func() {})
	n.discount = p.step("Edit src/cart.js", func() {
		p.replace("src/cart.js", "new Map();\n", "new Map();\n    this.discount = 0;\n")
		p.replace("src/cart.js", "return sum;", "return Math.round(sum * (1 - this.discount));")
	})
	p.step("Write test/cart.test.js", func() {
		p.write("test/cart.test.js", "import { Cart } from \"../src/cart.js\";\n\ntest(\"a new cart is free\", () => {\n  expect(new Cart().total()).toBe(0);\n});\n")
	})
	p.step("Bash: npm test", func() { p.clock.Add(3100) })

	p.write("README.md", "# Shop\n\nRun `npm test` before you deploy.\n")
	p.prompt("Make the build faster, and tidy the project up while it runs")
	build := p.begin("Bash: npm run build")
	edit := p.begin("Edit src/cart.js", "src/cart.js")
	p.replace("src/cart.js", "this.items.delete(id);", "this.items.clear();")
	n.bad = edit(0)
	document := p.begin("Write docs/building.md", "docs/building.md")
	p.write("docs/building.md", "# Building\n\nUse `npm run build`.\n")
	document(0)
	p.write("dist/shop.js", "built\n")
	build(0)
	n.tidy = p.step("Bash: ./scripts/tidy.sh --all", func() {
		assert.NoError(p, errors.Join(os.Remove(p.path(".env")), os.Chmod(p.path("deploy.sh"), 0o755), os.Rename(p.path("src/prices.js"), p.path("src/catalogue.js"))))
		p.replace("src/cart.js", "./prices.js", "./catalogue.js")
		p.write("assets/logo.png", picture(p, color.RGBA{R: 90, G: 90, B: 215, A: 255}))
	})
	p.prompt("Check that everything still passes")
	test := p.begin("Bash: npm test")
	p.clock.Add(2400)
	test(1)
	return n
}

// client is a browser with no script, which has opened the printed address.
type client struct {
	*project
	http *http.Client
}

func (p *project) client() client {
	c := client{project: p, http: &http.Client{Jar: assert.Must(cookiejar.New(nil))(p)}}
	p.Cleanup(c.http.CloseIdleConnections)
	c.get(strings.TrimPrefix(p.url, p.root), http.StatusOK)
	return c
}

// send takes the names and values of headers.
func (c client) send(method, address, body string, headers ...string) (status int, text string) {
	r := assert.Must(http.NewRequestWithContext(c.Context(), method, c.root+address, strings.NewReader(body)))(c)
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	r.Host = cmp.Or(r.Header.Get("Host"), r.Host)
	reply := assert.Must(c.http.Do(r))(c)
	defer reply.Body.Close()
	return reply.StatusCode, string(assert.Must(io.ReadAll(reply.Body))(c))
}

// get requires a status, and each of wanted in the page.
func (c client) get(address string, status int, wanted ...string) string {
	c.Helper()
	got, text := c.send(http.MethodGet, address, "")
	assert.Equal(c, "the status of "+address, got, status)
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			c.Errorf("%s lacks %q:\n%.3000s", address, want, text)
		}
	}
	return text
}

func (p *project) origin() string {
	return "http://" + assert.Must(url.Parse(p.root))(p).Host
}
