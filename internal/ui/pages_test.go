package ui_test

import (
	"fmt"
	"html"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"unicode/utf8"

	"github.com/snap/snap/internal/kernel"
	"github.com/snap/snap/internal/layout"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
)

func titlesIn(page string) string {
	var titles []string
	for _, match := range regexp.MustCompile(`class="title"[^>]*>([^<]*)<`).FindAllStringSubmatch(page, -1) {
		titles = append(titles, html.UnescapeString(match[1]))
	}
	return strings.Join(titles, "; ")
}

func TestTheTimelineAndItsFilters(t *testing.T) {
	p := newProject(t)
	c := p.client()
	c.get("", http.StatusOK, "No run has been recorded yet", "snap agent install")
	p.workANight()
	assert.Equal(t, "all of it", titlesIn(c.get("", http.StatusOK, p.run, "Prompt 2", "failed, exit 1", `class="through"`)),
		"Bash: npm test; Bash: ./scripts/tidy.sh --all; Bash: npm run build; Write docs/building.md; Edit src/cart.js; Edits made by hand; "+
			"Bash: npm test; Write test/cart.test.js; Edit src/cart.js; Read src/cart.js; Start the shop")
	for query, want := range map[string]string{
		"path=.env":                "Bash: ./scripts/tidy.sh --all",
		"path=docs/":               "Write docs/building.md",
		"text=DISCOUNT&path=src":   "Edit src/cart.js",
		"run=claude&text=npm+test": "Bash: npm test; Bash: npm test",
		"run=another":              "",
		"path=../.git":             "",
	} {
		assert.Equal(t, query, titlesIn(c.get("?"+query, http.StatusOK)), want)
	}
}

func TestALongTimelineHasEachStepOnce(t *testing.T) {
	p := newProject(t)
	var want []string
	for n := range 70 {
		title := fmt.Sprint("Write ", n)
		want = append([]string{title}, want...)
		p.step(title, func() { p.write("f", title) })
	}
	c := p.client()
	first := c.get("", http.StatusOK, "from=60")
	assert.Equal(t, "both pages", titlesIn(first)+"; "+titlesIn(c.get("?from=60", http.StatusOK)), strings.Join(want, "; "))
}

// everyPage follows the links from the timeline.
func everyPage(c client, visit func(address, page string)) {
	link := regexp.MustCompile(`(?:href|src)="([^"#]+)"`)
	seen := map[string]bool{}
	for queue := []string{""}; len(queue) > 0; queue = queue[1:] {
		status, page := c.send(http.MethodGet, queue[0], "")
		if status != http.StatusOK && !strings.HasPrefix(queue[0], "undo") {
			c.Errorf("%s answered %d: %.500s", queue[0], status, page)
		}
		visit(queue[0], page)
		for _, match := range link.FindAllStringSubmatch(page, -1) {
			address := strings.TrimPrefix(strings.TrimPrefix(html.UnescapeString(match[1]), "."), "/")
			if !seen[address] && !strings.Contains(address, "layout=") {
				seen[address] = true
				queue = append(queue, address)
			}
		}
	}
}

func TestLookingRecordsNothingAndSendsNoPrivateContent(t *testing.T) {
	p := newProject(t)
	n := p.workANight()
	p.write("uncommitted", "an edit")
	parts := kernel.Of(p.dir.Store())
	recorded := func() (files []string) {
		for _, f := range slices.Concat(parts.Ledger.Folder.Files(), parts.Home.PrivateStore(parts.Ledger.Folder).Files()) {
			if f.Class == layout.Pack || f.Class == layout.Log || f.Name() == "actions" || f.Name() == "state" {
				files = append(files, fmt.Sprint(f.Path, assert.Must(f.Info())(t).Size()))
			}
		}
		return files
	}
	before := recorded()
	c := p.client()
	pages := 0
	everyPage(c, func(address, page string) {
		pages++
		assert.Equal(t, "the secret is in "+address, strings.Contains(page, secret), false)
	})
	assert.Equal(t, "many pages were seen", pages > 100, true)
	assert.Equal(t, "what is recorded", fmt.Sprint(recorded()), fmt.Sprint(before))
	c.get(n.tidy, http.StatusOK, "<code>.env</code>", "src/prices.js → src/catalogue.js", "mode 644 → 755", "The picture before")
	c.get("file?rev=HEAD~6&path=.env", http.StatusNotFound)
	private := objects.Sum(objects.KindChunk, []byte("KEY="+secret+"\n"))
	c.get(fmt.Sprintf("image?id=%s&size=%d", private, len(secret)+5), http.StatusNotFound)
}

func TestAnUndoIsRefusedIfTheDirectoryHasChanged(t *testing.T) {
	p := newProject(t)
	address := strings.Replace(p.workANight().tidy, "changes", "undo", 1)
	c := p.client()
	preview := func() string {
		return "seen=" + regexp.MustCompile(`name="seen" value="(\w+)"`).FindStringSubmatch(c.get(address, http.StatusOK))[1]
	}
	for _, change := range []string{"README.md", ".env"} {
		seen := preview()
		p.write(change, "changed since")
		status, page := c.send(http.MethodPost, address, seen, "Origin", p.origin())
		assert.Equal(t, "after a change to "+change, status == http.StatusConflict && strings.Contains(page, "has changed since"), true)
		assert.Equal(t, "a renamed file", p.read("src/catalogue.js") != "", true)
	}
	assert.NoError(t, os.Remove(p.path(".env")))
	status, _ := c.send(http.MethodPost, address, "", "Origin", p.origin())
	assert.Equal(t, "with no preview", status, http.StatusBadRequest)
	_, page := c.send(http.MethodPost, address, preview(), "Origin", p.origin())
	assert.Equal(t, "with a fresh one", strings.Contains(page, "Redo"), true)
	assert.Equal(t, "the private file", p.read(".env"), "KEY="+secret+"\n")
	assert.Equal(t, "the edit", p.read("README.md"), "changed since")
	c.get("", http.StatusOK, ">undone<")
}

func TestStrangersGetNothing(t *testing.T) {
	p := newProject(t)
	p.workANight()
	c := p.client()
	stranger := client{project: p, http: &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}}
	for _, address := range []string{"", "?token=wrong", "style.css", "stamp", "file", "image"} {
		assert.Equal(t, "with no token", strings.Contains(stranger.get(address, http.StatusUnauthorized), "shop"), false)
	}
	for _, header := range [][]string{{"Host", "example.com"}, {"Origin", "http://127.0.0.1:1"}, {"Sec-Fetch-Site", "same-site"}, {"Sec-Fetch-Site", "cross-site"}} {
		status, _ := c.send(http.MethodGet, "", "", header...)
		assert.Equal(t, fmt.Sprint(header), status, http.StatusForbidden)
	}
	status, _ := c.send(http.MethodPost, "undo?run=claude", "seen=1")
	assert.Equal(t, "a POST with no origin", status, http.StatusForbidden)
	if os.Geteuid() == 0 {
		curl := exec.CommandContext(t.Context(), testenv.Need(t, "curl"), "-qsi", "--noproxy", "*", p.url)
		curl.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
		assert.Equal(t, "another user who has the token", strings.HasPrefix(string(assert.Must(curl.Output())(t)), "HTTP/1.1 403"), true)
	}
}

func TestOddInputGetsASmallPlainPage(t *testing.T) {
	p := newProject(t)
	odd := p.step("Write odd", func() {
		p.write("huge.js", strings.Repeat("let x = 1;\n", 300_000))
		p.write("binary", "a\x00b")
		p.write("latin.txt", "caf\xe9\n")
		p.write("line.js", strings.Repeat("x", 1_000_000))
		p.write("name\xff\x1b\u202e", "\u202ehidden\n")
		p.write("short.txt", strings.Repeat("\n", 500_000))
	})
	many := p.step("Bash: many", func() {
		for n := range 1200 {
			p.write(fmt.Sprintf("many/%d/%d", n/100, n), strconv.Itoa(n))
		}
	})
	c := p.client()
	for address, wanted := range map[string][]string{
		"":                              {"over 1000 files"},
		odd:                             {"too large to show", "is binary", "not UTF-8", "977 KiB in all", "name\ufffd\u241b\ufffd", "too long to show in full"},
		many:                            {"1 to 50 of 1,200"},
		"file?path=huge.js&blame=1":     {"too large to show"},
		"file?path=binary":              {"is binary"},
		"file?path=line.js&blame=1":     {"977 KiB in all"},
		"file?path=short.txt&from=7000": {"7,001 to 10,000 of 500,000"},
	} {
		page := c.get(address, http.StatusOK, wanted...)
		assert.Equal(t, address+" is small and plain", len(page) < 1<<20 && utf8.ValidString(page) && !strings.ContainsAny(page, "\x1b\u202e"), true)
	}
	for _, unknown := range []string{"changes?step=nope", "changes?commit=zz", "changes?commit=" + strings.Repeat("1", 64), "changes?run=nope", "changes?run=claude&prompt=9", "undo", "file?rev=nope", "file?path=nope", "nope"} {
		c.get(unknown, http.StatusNotFound, "Not found")
	}
}
