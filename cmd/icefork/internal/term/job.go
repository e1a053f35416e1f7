package term

import (
	"fmt"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/icefork/icefork/spec"
)

// JobProgress returns a function that shows how far a job is: in one line that changes on a terminal, and otherwise in
// a line every few seconds.
func (o *Output) JobProgress() func(job spec.Job, ended bool) {
	const clearLine = "\r\x1b[K"
	var notedAt time.Time
	return func(job spec.Job, ended bool) {
		_, isTerminal := o.Notes.terminal()
		switch {
		case isTerminal && ended:
			o.Notes.write(clearLine)
		case isTerminal:
			o.Notes.write(clearLine + describeJob(job))
		case !ended && time.Since(notedAt) >= progressLineInterval:
			o.Notes.Line("%s", describeJob(job))
			notedAt = time.Now()
		}
	}
}

func describeJob(job spec.Job) string {
	if job.FilesTotal == 0 {
		return "Working"
	}
	return fmt.Sprintf("Working: read %s of %s, %s of %s", humanize.Comma(job.FilesRead), Count(job.FilesTotal, "file"),
		humanize.IBytes(uint64(job.BytesRead)), humanize.IBytes(uint64(job.BytesTotal)))
}
