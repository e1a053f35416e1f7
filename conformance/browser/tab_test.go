//go:build conformance

package browser

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"
)

// patience only ends a step that hangs: nothing here measures speed.
const patience = 2 * time.Minute

// chromium is the one browser of all tests.
var chromium context.Context

func TestMain(m *testing.M) {
	// chromedp finds Chromium on the PATH, and turns its sandbox off for root alone.
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.DisableGPU, chromedp.WSURLReadTimeout(patience),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("hide-scrollbars", true),
		chromedp.Flag("no-proxy-server", true), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	allocator, release := chromedp.NewExecAllocator(context.Background(), options...)
	defer release()
	var quit context.CancelFunc
	chromium, quit = chromedp.NewContext(allocator)
	defer quit()
	if err := chromedp.Do(chromium); err != nil {
		fmt.Fprintln(os.Stderr, "Chromium did not start; .ci/install provides it:", err)
		release()
		os.Exit(1) //nolint:gocritic // the browser has just been released
	}
	m.Run()
}

// tab is one person's window on a server. Anything in its console fails the test.
type tab struct {
	*server
	ctx context.Context
	// refusals counts the pages that were meant to come with an error status, each of which Chromium logs.
	refusals int
}

func (s *server) openTab() *tab {
	ctx, closeTab := chromedp.NewContext(chromium)
	s.t.Cleanup(closeTab)
	require.NoError(s.t, chromedp.Do(ctx))
	b, console := &tab{server: s, ctx: ctx}, chromedp.Console(ctx)
	s.t.Cleanup(func() {
		const last = "the test has ended"
		b.read(`String(console.log("` + last + `"))`)
		var messages []string
		for message, err := range console {
			require.NoError(s.t, err)
			if message.Text == last {
				break
			}
			if message.Source == "network" && strings.Contains(message.Text, "status of 4") && b.refusals > 0 {
				b.refusals--
			} else {
				messages = append(messages, fmt.Sprintf("%s (%s)", message, message.URL))
			}
		}
		require.Empty(s.t, messages, "the console")
	})
	b.resize(wide)
	return b
}

func run[T any](b *tab, action chromedp.Action[T]) T {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	result, err := chromedp.Run(ctx, action)
	require.NoError(b.t, err)
	return result
}

func (b *tab) read(expression string) string {
	b.t.Helper()
	return run(b, chromedp.Evaluate[string](expression))
}

// await returns once an expression is true, in whatever page has come by then.
func (b *tab) await(condition string) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	for {
		met, err := chromedp.Run(ctx, chromedp.Evaluate[bool]("Boolean("+condition+")"))
		if met && err == nil {
			return
		}
		if ctx.Err() != nil {
			require.FailNow(b.t, "never came true", "%s (%v) on:\n%s",
				condition, err, b.read("location + '\\n' + document.body.innerText"))
		}
		time.Sleep(20 * time.Millisecond)
	}
}

// arrive takes a step that leads to another page, and waits for all of that, with the storage figures that come later.
func (b *tab) arrive(step chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	b.read(`window.departed = "yes"`)
	run(b, step)
	b.await(`!window.departed && document.readyState == "complete" &&
		!document.querySelector("[data-load], [data-progress]")`)
}

func (b *tab) visit(address string) {
	b.t.Helper()
	b.arrive(chromedp.Navigate(b.uri + address))
}

// control finds the first link, button or label that begins with some text, in the row or card that holds another, if
// given.
func (b *tab) control(text string, beside ...string) chromedp.JSPath {
	b.t.Helper()
	path := fmt.Sprintf(`[...document.querySelectorAll("a, button, label, summary")].find((e) =>
		e.checkVisibility() && !e.disabled &&
		e.textContent.trim().startsWith(%q) && (e.closest("tr, li, nav, .card") ?? e).textContent.includes(%q))`,
		text, strings.Join(beside, ""))
	b.await(path)
	return chromedp.JSPath(path)
}

func (b *tab) click(text string, beside ...string) {
	b.t.Helper()
	run(b, chromedp.Click(b.control(text, beside...)))
}

func (b *tab) follow(text string, beside ...string) {
	b.t.Helper()
	b.arrive(chromedp.Click(b.control(text, beside...)))
}

// enter types at the end of the first field of that name.
func (b *tab) enter(field, text string) {
	b.t.Helper()
	b.read(fmt.Sprintf(`{ const e = document.querySelector("[name=%s]");
		e.focus(); e.setSelectionRange(e.value.length, e.value.length); "" }`, field))
	run(b, chromedp.KeyEvent(text))
}

func (b *tab) says(texts ...string) {
	b.t.Helper()
	for _, text := range texts {
		b.await(fmt.Sprintf(`document.body.innerText.includes(%q)`, text))
	}
}
