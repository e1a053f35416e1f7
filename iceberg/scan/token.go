package scan

import (
	"bytes"
	"compress/zlib"
	"encoding/base64"
	"encoding/json"
	"io"

	"github.com/icefork/icefork/iceberg"
	"github.com/icefork/icefork/spec/fault"
)

const (
	// A plan id travels in a URL, which proxies commonly limit to 8 KiB. A plan task travels in a body.
	maxPlanIDBytes = 4 << 10
	maxStateBytes  = 2 * maxFilterBytes
)

// tokenBody is a token before it is deflated, which also gives it a checksum. It
// is not signed: whoever forges one gets a plan that they could have asked for.
type tokenBody struct {
	IsTask bool `json:"k,omitempty"`
	state
}

func (b tokenBody) encode() string {
	var compressed bytes.Buffer
	writer := zlib.NewWriter(&compressed)
	encoder := json.NewEncoder(writer)
	encoder.SetEscapeHTML(false)
	// Neither can fail: the filter has been parsed, and the output is memory.
	_ = encoder.Encode(b)
	_ = writer.Close()
	return base64.RawURLEncoding.EncodeToString(compressed.Bytes())
}

// ID returns the plan id, which ParseID reads.
func (p *Plan) ID() string {
	body := tokenBody{state: p.state}
	if id := body.encode(); len(id) <= maxPlanIDBytes {
		return id
	}
	body.Filter, body.Stats, body.RowsWanted, body.Abridged = nil, nil, 0, true
	return body.encode()
}

// Token is a plan id or a plan task that is well formed.
type Token struct{ body tokenBody }

// ParseID reads a plan id.
func ParseID(text string) (Token, error) { return parseToken(text, false) }

// ParseTask reads a plan task.
func ParseTask(text string) (Token, error) { return parseToken(text, true) }

func parseToken(text string, isTask bool) (Token, error) {
	body, ok := decodeToken(text)
	if !ok || body.IsTask != isTask || min(body.Next.Snapshot, body.Next.Manifest, body.Next.File) < 0 {
		unknown := Token{tokenBody{IsTask: isTask}}
		return unknown, unknown.Unknown("it is not one that planning gave out")
	}
	return Token{body}, nil
}

func decodeToken(text string) (body tokenBody, ok bool) {
	compressed, err := base64.RawURLEncoding.Strict().DecodeString(text)
	if err != nil {
		return body, false
	}
	input := bytes.NewReader(compressed)
	reader, err := zlib.NewReader(input)
	if err != nil {
		return body, false
	}
	data, err := io.ReadAll(io.LimitReader(reader, maxStateBytes))
	ok = err == nil && input.Len() == 0 && json.Unmarshal(data, &body) == nil
	return body, ok
}

// Version returns what New was given, unless the token is forged.
func (t Token) Version() string { return t.body.Version }

// Unknown returns the error for a token that cannot be used.
func (t Token) Unknown(reason string) error {
	if t.body.IsTask {
		return fault.NoSuchPlanTask.Errorf("The plan task does not exist: %s", reason)
	}
	return fault.NoSuchPlan.Errorf("The plan id does not exist: %s", reason)
}

// Resume returns what remains of the plan, given the table as it was at the token's version.
func (t Token) Resume(table *iceberg.Table) (*Plan, error) {
	if table.UUID != t.body.TableUUID {
		return nil, t.Unknown("it was made for another table")
	}
	plan, err := newPlan(table, t.body.state)
	if err != nil {
		return nil, t.Unknown(err.Error())
	}
	return plan, nil
}
