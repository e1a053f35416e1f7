package statement

import "github.com/icefork/icefork/spec"

// Merge is a request to merge into the branch Target.
type Merge struct {
	Target  string
	Request spec.MergeRequest
}

// Parse reads one MERGE BRANCH statement. Without an ON CONFLICT clause the
// strategy is left empty, for the server's default.
func Parse(text string) (Merge, error) {
	p := newParser(text)
	var m Merge
	p.expect("MERGE", "BRANCH")
	p.refuseMissingSource()
	m.Request.Source = p.expectRef("the ref to merge")
	p.expect("INTO")
	m.Target = p.expectRef("the branch to merge into")
	if p.accept("ON", "CONFLICT") {
		m.Request.Granularity = p.granularity()
		m.Request.OnConflict = p.onConflict()
	}
	m.Request.DryRun = p.accept("DRY", "RUN")
	p.accept(";")
	p.expectEnd()
	if p.err != nil {
		return Merge{}, p.err
	}
	return m, nil
}

// refuseMissingSource reports the missing source in MERGE BRANCH INTO main, and still allows a branch named "into".
func (p *parser) refuseMissingSource() {
	if ahead := *p; ahead.accept("INTO") && !ahead.accept("INTO") {
		p.unexpected("the ref to merge")
	}
}

func (p *parser) granularity() string {
	parenthesised := p.accept("(")
	granularity := spec.GranularityTable
	switch {
	case p.accept("TABLE"):
	case p.accept("PARTITION"):
		granularity = spec.GranularityPartition
	case parenthesised:
		p.unexpected()
	}
	if parenthesised {
		p.expect(")")
	}
	return granularity
}

func (p *parser) onConflict() string {
	if p.accept("FAIL") {
		return spec.OnConflictFail
	}
	p.expect("UNION", "ALL", "WHEN", "APPEND_ONLY")
	return spec.OnConflictUnionAppends
}
