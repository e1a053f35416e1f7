package term

import (
	"os"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/schollz/progressbar/v3"
	xterm "golang.org/x/term"
)

const progressLineInterval = 5 * time.Second

// Progress shows how far one phase is: as a bar on a terminal, and otherwise as a line every few seconds.
// It is safe for concurrent use.
type Progress struct {
	notes *Printer
	phase string
	total int
	bar   *progressbar.ProgressBar

	mu      sync.Mutex
	done    int
	notedAt time.Time
}

// StartProgress starts a phase of total steps.
func (o *Output) StartProgress(phase string, total int) *Progress {
	p := &Progress{notes: o.Notes, phase: phase, total: total, notedAt: time.Now()}
	file, isTerminal := o.Notes.terminal()
	if !isTerminal || total <= 0 {
		return p
	}
	p.bar = progressbar.NewOptions(total,
		progressbar.OptionSetWriter(file),
		progressbar.OptionSetDescription(phase),
		progressbar.OptionShowCount(),
		progressbar.OptionThrottle(100*time.Millisecond),
		progressbar.OptionSetRenderBlankState(true),
		progressbar.OptionOnCompletion(o.Notes.Blank),
	)
	return p
}

func (p *Printer) terminal() (file *os.File, isTerminal bool) {
	file, isFile := p.to.(*os.File)
	return file, isFile && xterm.IsTerminal(int(file.Fd()))
}

// Advance counts one step as done.
func (p *Progress) Advance() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.done++
	switch {
	case p.bar != nil:
		_ = p.bar.Add(1) // a terminal that has gone is no reason to stop
	case p.done == p.total || time.Since(p.notedAt) >= progressLineInterval:
		p.notes.Line("%s: %s of %s", p.phase, humanize.Comma(int64(p.done)), humanize.Comma(int64(p.total)))
		p.notedAt = time.Now()
	}
}

// Abandon ends the bar's line, so that an error starts on a new line.
func (p *Progress) Abandon() {
	if p.bar != nil {
		p.notes.Blank()
	}
}
