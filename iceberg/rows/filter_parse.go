package rows

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"github.com/icefork/icefork/iceberg/datafile"
	"github.com/icefork/icefork/iceberg/value"
)

const maxFilterBytes = 8000

// filterToken matches text in quotes, a name in quotes, a number, a word, an operator, or any other character.
var filterToken = regexp.MustCompile(
	`'(?:[^']|'')*'|"(?:[^"]|"")*"|[+-]?\d+(?:\.\d+)?(?:[eE][+-]?\d+)?|[\pL_][\pL\pN_.]*|[<>!=]=|<>|\S`)

// comparisons treats equality as a set of one value.
var comparisons = map[string]string{
	"=": "in", "==": "in", "!=": "not-in", "<>": "not-in", "<": "lt", "<=": "lt-eq", ">": "gt", ">=": "gt-eq",
}

type filterParser struct {
	tokens  []string
	columns []*datafile.Field
}

// parseFilter reads a small part of SQL's WHERE clause: total >= 5 AND (region IN ('east', 'west') OR day IS NULL).
func parseFilter(text string, columns []*datafile.Field) (*filter, error) {
	if len(text) > maxFilterBytes {
		return nil, fmt.Errorf("it is longer than %d bytes", maxFilterBytes)
	}
	p := &filterParser{filterToken.FindAllString(text, -1), columns}
	if len(p.tokens) == 0 {
		return nil, nil
	}
	f, err := p.parseOr()
	if err != nil {
		return nil, err
	}
	if len(p.tokens) > 0 {
		return nil, p.expected("AND, OR or the end")
	}
	return f, nil
}

// peek returns "" at the end.
func (p *filterParser) peek() string {
	if len(p.tokens) == 0 {
		return ""
	}
	return p.tokens[0]
}

// accept consumes the words, if they all come next.
func (p *filterParser) accept(words ...string) bool {
	for i, word := range words {
		if i == len(p.tokens) || !strings.EqualFold(p.tokens[i], word) {
			return false
		}
	}
	p.tokens = p.tokens[len(words):]
	return true
}

func (p *filterParser) expected(what string) error {
	if len(p.tokens) == 0 {
		return fmt.Errorf("expected %s at the end", what)
	}
	return fmt.Errorf("expected %s at %.60q", what, strings.Join(p.tokens, " "))
}

func (p *filterParser) parseOr() (*filter, error)  { return p.parseChain("or", p.parseAnd) }
func (p *filterParser) parseAnd() (*filter, error) { return p.parseChain("and", p.parseOperand) }

func (p *filterParser) parseChain(op string, parseOperand func() (*filter, error)) (*filter, error) {
	f, err := parseOperand()
	for err == nil && p.accept(op) {
		f = &filter{op: op, left: f}
		f.right, err = parseOperand()
	}
	return f, err
}

func (p *filterParser) parseOperand() (*filter, error) {
	if !p.accept("(") {
		return p.parseTest()
	}
	f, err := p.parseOr()
	if err == nil && !p.accept(")") {
		return nil, p.expected("a closing parenthesis")
	}
	return f, err
}

func (p *filterParser) parseTest() (*filter, error) {
	if len(p.tokens) == 0 {
		return nil, p.expected("a column")
	}
	name, _ := unquote(p.peek(), `"`)
	column, err := datafile.FieldNamed(p.columns, name)
	if err != nil {
		return nil, err
	}
	p.tokens = p.tokens[1:]
	f := &filter{column: column, op: comparisons[p.peek()]}
	switch {
	case f.op != "":
		p.tokens = p.tokens[1:]
		err = p.parseValue(f)
	case p.accept("is", "null"):
		f.op = "is-null"
	case p.accept("is", "not", "null"):
		f.op = "not-null"
	case p.accept("in", "("):
		f.op, err = "in", p.parseValues(f)
	case p.accept("not", "in", "("):
		f.op, err = "not-in", p.parseValues(f)
	default:
		err = p.expected("=, !=, <, <=, >, >=, [NOT] IN (…) or IS [NOT] NULL")
	}
	return f, err
}

func (p *filterParser) parseValues(f *filter) error {
	for {
		if err := p.parseValue(f); err != nil {
			return err
		}
		if p.accept(")") {
			return nil
		}
		if !p.accept(",") {
			return p.expected("a comma or a closing parenthesis")
		}
	}
}

func (p *filterParser) parseValue(f *filter) error {
	var v value.Value
	var ok bool
	t, token := f.column.Type, p.peek()
	if text, quoted := unquote(token, `'`); quoted {
		v, ok = t.FromJSON(text)
	} else if t.IsNumber() {
		v, ok = t.FromJSON(json.Number(token))
	} else if t.Family == "boolean" {
		v, ok = t.FromJSON(strings.ToLower(token))
	}
	if !ok || v == nil {
		return p.expected(fmt.Sprintf("a value of type %s for %s (text, dates and times go in single quotes)",
			f.column.TypeName, f.column.Path))
	}
	f.values, p.tokens = append(f.values, v), p.tokens[1:]
	return nil
}

// unquote returns a token that is not in such quotes as it is.
func unquote(token, quote string) (text string, quoted bool) {
	if len(token) < 2 || !strings.HasPrefix(token, quote) {
		return token, false
	}
	return strings.ReplaceAll(token[1:len(token)-1], quote+quote, quote), true
}
