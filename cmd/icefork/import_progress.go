package main

import (
	"os"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

const progressLineInterval = 5 * time.Second

// progress shows how far one phase is: as a bar on a terminal, and otherwise as a line every few seconds.
// It is safe for concurrent use.
type progress struct {
	notes *printer
	phase string
	total int
	bar   *progressbar.ProgressBar

	mu      sync.Mutex
	done    int
	notedAt time.Time
}

func (a *app) startProgress(phase string, total int) *progress {
	p := &progress{notes: a.notes, phase: phase, total: total, notedAt: time.Now()}
	if file, ok := a.notes.to.(*os.File); ok && term.IsTerminal(int(file.Fd())) && total > 0 {
		p.bar = progressbar.NewOptions(total, progressbar.OptionSetWriter(file), progressbar.OptionSetDescription(phase),
			progressbar.OptionShowCount(),
			progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionSetRenderBlankState(true),
			progressbar.OptionOnCompletion(a.notes.blank))
	}
	return p
}

func (p *progress) advance() {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch p.done++; {
	case p.bar != nil:
		_ = p.bar.Add(1) // a terminal that has gone is no reason to stop
	case p.done == p.total || time.Since(p.notedAt) >= progressLineInterval:
		p.notes.line("%s: %s of %s", p.phase, humanize.Comma(int64(p.done)), humanize.Comma(int64(p.total)))
		p.notedAt = time.Now()
	}
}

// abandon ends the bar's line, so that an error starts on its own.
func (p *progress) abandon() {
	if p.bar != nil {
		p.notes.blank()
	}
}
