package ui_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/snap/snap/objects"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
)

// browser is a tab of real Chromium, which can reach nothing but this machine's loopback.
type browser struct {
	*project
	ctx context.Context
}

func (p *project) browser() browser {
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(testenv.Need(p, "chromium")),
		chromedp.NoSandbox,
		chromedp.UserDataDir(p.TempDir()),
		chromedp.Env("HOME="+p.TempDir()),
		chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	ctx, release := chromedp.NewExecAllocator(ctx, options...)
	ctx, _ = chromedp.NewContext(ctx)
	p.Cleanup(func() {
		assert.NoError(p, chromedp.Cancel(ctx))
		release()
		cancel()
	})
	b := browser{project: p, ctx: ctx}
	b.do(chromedp.EmulateViewport(1180, 760), chromedp.Navigate(p.url))
	return b
}

func (b browser) do(actions ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	assert.NoError(b, chromedp.Do(b.ctx, actions...))
}

func (b browser) open(address string) { b.do(chromedp.Navigate(b.root + address)) }

// eval returns the value of some JavaScript, as text.
func (b browser) eval(script string) string {
	b.Helper()
	return assert.Must(chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+script+")")))(b)
}

// follow does something that leads to another page, and waits for that.
func (b browser) follow(action chromedp.Action[chromedp.Void]) {
	b.Helper()
	assert.Must(chromedp.RunResponse(b.ctx, action))(b)
}

func (b browser) click(xpath string) {
	b.Helper()
	if b.eval(fmt.Sprintf("document.evaluate(%q, document).iterateNext()", xpath)) == "null" {
		b.Fatalf("there is no %s in:\n%s", xpath, b.eval("document.body.innerText"))
	}
	b.follow(chromedp.Click(chromedp.Search("(" + xpath + ")[1]")))
}

func (b browser) shows(wanted ...string) {
	b.Helper()
	text := b.eval("document.body.innerText")
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			b.Fatalf("the page lacks %q:\n%s", want, text)
		}
	}
}

// await waits until some JavaScript is true. It may be asked while a page is being left.
func (b browser) await(script string) {
	b.Helper()
	for isTrue := false; !isTrue; time.Sleep(20 * time.Millisecond) {
		isTrue, _ = chromedp.Run(b.ctx, chromedp.Evaluate[bool](script))
		assert.NoError(b, b.ctx.Err())
	}
}

const confirm = `//button[@id="confirm"]`

func TestFromBlameToUndoAndRedo(t *testing.T) {
	p := newProject(t)
	p.workANight()
	b := p.browser()
	assert.Equal(t, "the token has left the address", b.eval("location.href"), p.root)
	for _, link := range []string{"Files", "src/", "cart.js", "Blame"} {
		b.click(`//a[.="` + link + `"]`)
	}
	b.click(`//div[@class="stretch"][contains(., "items.clear")]/a`)
	b.shows("Edit src/cart.js", "Make the build faster", "this.items.clear();")
	b.follow(chromedp.KeyEvent("u"))
	b.shows("Nothing has changed yet")
	assert.Equal(t, "before it is confirmed", strings.Contains(p.read("src/cart.js"), "clear"), true)
	before := p.read("src/cart.js")
	b.do(chromedp.KeyEvent("j"))
	b.follow(chromedp.KeyEvent("\r"))
	b.shows("Done.")
	assert.Equal(t, "the file", p.read("src/cart.js"), strings.Replace(before, "clear()", "delete(id)", 1))

	b.click(`//a[.="Redo…"]`)
	b.click(confirm)
	assert.Equal(t, "after the redo", p.read("src/cart.js"), before)
	b.eval("setTimeout(() => history.go(-4))")
	b.await(`document.querySelector("h1").innerText === "Edit src/cart.js"`)
}

func TestUndoingOneHunkThatHasMoved(t *testing.T) {
	p := newProject(t)
	n := p.workANight()
	p.step("Edit src/cart.js", func() { p.write("src/cart.js", strings.Repeat("// A licence.\n", 20)+p.read("src/cart.js")) })
	before := p.read("src/cart.js")
	b := p.browser()
	b.open(n.discount)
	b.click(`(//a[.="Undo hunk"])[2]`)
	b.click(confirm)
	assert.Equal(t, "the file", p.read("src/cart.js"), strings.Replace(before, "Math.round(sum * (1 - this.discount))", "sum", 1))
}

func TestMeetingAConflict(t *testing.T) {
	p := newProject(t)
	n := p.workANight()
	p.step("Edit src/cart.js", func() { p.replace("src/cart.js", "Math.round", "Math.floor") })
	before := p.read("src/cart.js")
	b := p.browser()
	b.open(n.discount)
	b.click(`//a[.="Undo this step…"]`)
	b.shows("Later work overlaps in src/cart.js", "<<<<<<< later work")
	b.click(confirm)
	b.shows("A revert has stopped for conflicts")
	assert.Equal(t, "markers", strings.Contains(p.read("src/cart.js"), "<<<<<<<"), true)
	assert.Must(p.dir.AbortMerge(t.Context()))(t)

	b.open(strings.Replace(n.discount, "changes", "undo", 1))
	b.click(`//a[.="Keep the later work"]`)
	b.click(confirm)
	assert.Equal(t, "the file", p.read("src/cart.js"), strings.Replace(before, "    this.discount = 0;\n", "", 1))
}

func TestANewStepArrives(t *testing.T) {
	p := newProject(t)
	p.workANight()
	b := p.browser()
	b.eval("window.stayed = true")
	end := p.begin("Bash: make release")
	b.await(`document.querySelector(".event.running")?.innerText.includes("make release") === true`)
	p.write("RELEASE", "1\n")
	end(0)
	b.await(`document.querySelector(".event").matches(".ok") && document.querySelector(".event").innerText.includes("1 file")`)
	assert.Equal(t, "it was not loaded again", b.eval("window.stayed"), "true")
}

func TestWhatWasRecordedNeverRuns(t *testing.T) {
	const script = `"><img src=x onerror="window.ran=1"><script>window.ran=1</script>`
	const svg = `<svg xmlns="http://www.w3.org/2000/svg"><script>window.ran=1</script></svg>`
	p := newProject(t)
	p.prompt(script)
	step := p.step("Bash: "+script, func() {
		p.write("page.html", script)
		p.write("art.svg", svg)
		p.write("disguised.png", svg)
		p.write(`"><img src=x onerror=window.ran=1>`, "1")
	})
	disguised := fmt.Sprintf("image?id=%s&size=%d", objects.Sum(objects.KindChunk, []byte(svg)), len(svg))
	b := p.browser()
	for _, address := range []string{"", "?text=" + url.QueryEscape(script), step, "undo?run=claude", "file", "file?path=page.html&blame=1", "file?path=art.svg", "file?rev=" + url.QueryEscape(script), disguised} {
		b.open(address)
		assert.Equal(t, address, b.eval(`[window.ran, document.querySelectorAll("body script, [onerror], svg").length]`), ",0")
	}
	b.open("file?path=page.html")
	b.shows(script)
}

func TestAnotherSiteGetsNothing(t *testing.T) {
	p := newProject(t)
	p.workANight()
	b := p.browser()
	b.open("undo?run=claude")
	seen := b.eval(`document.querySelector("[name=seen]").value`)
	var cookies atomic.Int32
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		cookies.Add(int32(len(r.Cookies())))
		_, _ = fmt.Fprintf(w, `<!doctype html><form method=post action="%[1]sundo?run=claude"><input name=seen value=%[2]s><button>Go</button></form>
			<script>fetch("%[1]s", {credentials: "include"}).then(r => r.text()).then(() => "read", () => "refused").then(how => window.fetched = how)</script>
			<img src="%[1]sicon.svg">`, p.root, seen)
	}))
	defer other.Close()
	b.do(chromedp.Navigate(other.URL))
	b.await("window.fetched !== undefined")
	assert.Equal(t, "a fetch, and an image", b.eval("[window.fetched, document.images[0].naturalWidth]"), "refused,0")
	b.click("//button")
	b.shows("Only its owner")
	assert.Equal(t, "the run's work", p.read("docs/building.md") != "", true)
	assert.Equal(t, "cookies sent to another port", cookies.Load(), 0)
}

// With SNAP_TEST_SCREENSHOTS set to a folder, this also saves a picture of each view there.
func TestEveryViewFitsItsWindow(t *testing.T) {
	p := newProject(t)
	b := p.browser()
	look := func(name, address string) {
		for _, window := range []struct {
			name, scheme string
			width        int64
		}{{"light", "light", 1180}, {"dark", "dark", 1180}, {"narrow", "light", 380}} {
			b.do(chromedp.EmulateViewport(window.width, 600))
			scheme := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: window.scheme}}
			assert.Must(chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: scheme}))(t)
			b.open(address)
			assert.Equal(t, name+" fits when "+window.name, b.eval("document.documentElement.scrollWidth <= innerWidth"), "true")
			if folder := os.Getenv("SNAP_TEST_SCREENSHOTS"); folder != "" {
				shot := assert.Must(chromedp.Run(b.ctx, chromedp.FullScreenshot(100)))(t)
				testenv.WriteFile(t, filepath.Join(folder, name+"-"+window.name+".png"), string(shot))
			}
		}
	}
	look("empty", "")
	n := p.workANight()
	look("timeline", "")
	look("step", n.tidy)
	look("run", "changes?run=claude&layout=split")
	look("folder", "file")
	look("blame", "file?path=src/cart.js&blame=1")
	look("unknown", "changes?step=nope")
	p.step("Edit src/cart.js", func() { p.replace("src/cart.js", "Math.round", "Math.floor") })
	look("conflict", strings.Replace(n.discount, "changes", "undo", 1))
}
