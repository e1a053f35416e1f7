//go:build conformance

package browser

import (
	"context"
	_ "embed"
	"fmt"
	"os"
	"path/filepath"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type screen struct {
	name          string
	width, height int64
}

var (
	wide   = screen{"wide", 1200, 760}
	tablet = screen{"tablet", 740, 900}
	narrow = screen{"narrow", 360, 740}
)

//go:embed flaws.js
var findFlaws string

func (b *tab) resize(s screen) { run(b, chromedp.EmulateViewport(s.width, s.height)) }

func (b *tab) prefer(theme string) {
	run(b, chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error {
		_, err := chromedp.Call(ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
			Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: theme}},
		})
		return err
	}))
}

// runScripts switches the pages' own scripts on or off. The test's go on running.
func (b *tab) runScripts(on bool) {
	run(b, chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error {
		_, err := chromedp.Call(ctx, emulation.SetScriptExecutionDisabled,
			emulation.SetScriptExecutionDisabledParams{Value: !on})
		return err
	}))
}

// look checks the page on each screen and in each theme, and takes its pictures if they are asked for.
func (b *tab) look(name string, texts ...string) {
	b.t.Helper()
	b.says(texts...)
	folder := os.Getenv("ICEFORK_SCREENSHOTS")
	for _, s := range []screen{narrow, tablet, wide} {
		b.resize(s)
		for _, theme := range []string{"dark", "light"} {
			b.prefer(theme)
			assert.Empty(b.t, run(b, chromedp.Evaluate[[]string](findFlaws)), "%s, %s and %s", name, s.name, theme)
			if folder != "" && s != tablet {
				require.NoError(b.t, os.MkdirAll(folder, 0o755))
				file := filepath.Join(folder, fmt.Sprintf("%s.%s.%s.png", name, s.name, theme))
				require.NoError(b.t, os.WriteFile(file, run(b, chromedp.FullScreenshot(100)), 0o644))
			}
		}
	}
}
