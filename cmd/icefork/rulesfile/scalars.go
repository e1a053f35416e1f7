package rulesfile

import (
	"cmp"
	"encoding/json"
	"math/big"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

func (v value) isQuoted() bool {
	return v.node.Style&^yaml.TaggedStyle != 0 || v.node.Style == yaml.TaggedStyle && v.node.ShortTag() == "!!str"
}

// text is a scalar as it was typed, so that a column called no or 007 keeps its name.
func (v value) text() string {
	text := v.node.Value
	switch {
	case v.node.Kind != yaml.ScalarNode:
		v.refuse("expected one value, not a list or a mapping")
	case strings.ContainsRune(text, utf8.RuneError):
		v.refuse("%q holds bytes that are not text; save the file as UTF-8", text)
	case v.isQuoted():
	case strings.IndexAny(text, "“”„‘’") == 0:
		v.refuse("%s is in curly quotes; use straight ones", text)
	case strings.ContainsFunc(text, isInvisible):
		v.refuse("%q holds an invisible character; remove it, or quote the value", text)
	case strings.Contains(text, " - "):
		v.refuse("%q looks like list items that are not aligned; align them, or quote the value", text)
	}
	return text
}

// isInvisible lets through the joiners, which Persian, Indic scripts and emoji are spelled with.
func isInvisible(r rune) bool { return !unicode.IsPrint(r) && !unicode.Is(unicode.Join_Control, r) }

// name is text that may not be blank.
func (v value) name() string {
	text := v.text()
	if strings.TrimSpace(text) == "" {
		v.refuse("it is blank")
	}
	return text
}

// columnType notices a decimal(10,2) that YAML has cut at its comma.
func (v value) columnType() string {
	text := v.name()
	if strings.Count(text, "(") > strings.Count(text, ")") {
		v.refuse(`%q is cut short; inside { }, quote a type that holds a comma, as in "decimal(10,2)"`, text)
	}
	return text
}

func (v value) boolean() bool {
	switch text := v.text(); strings.ToLower(strings.TrimSpace(text)) {
	case "true", "yes", "y", "on":
		return true
	case "false", "no", "n", "off":
	default:
		v.refuse("expected true or false, not %q", text)
	}
	return false
}

var (
	decimal     = regexp.MustCompile(`^(?:\+|(-))?(\d[\d_]*)?(?:\.(\d[\d_]*)?)?([eE][-+]?\d{1,4})?$`)
	otherBase   = regexp.MustCompile(`^[-+]?0[xob][0-9a-fA-F_]+$`)
	leadingZero = regexp.MustCompile(`^[-+]?0[\d_]+$`)
	// timestamp has the spaces that YAML and SQL allow, and Iceberg's JSON does not.
	timestamp = regexp.MustCompile(`^(\d{4}-\d\d-\d\d)(?: +|[tT])(\d\d:[\d:.]+) *([zZ]|[-+]\d\d:\d\d)?$`)
	notFinite = regexp.MustCompile(`(?i)^[-+]?\.(inf|nan)$`)
)

// jsonNumber respells a YAML number digit for digit, since a float would round it.
func jsonNumber(text string) (number string, ok bool) {
	if otherBase.MatchString(text) {
		whole, ok := new(big.Int).SetString(text, 0)
		return whole.String(), ok
	}
	parts := decimal.FindStringSubmatch(text)
	if parts == nil || parts[2]+parts[3] == "" {
		return "", false
	}
	sign, whole, fraction, exponent := parts[1], parts[2], parts[3], parts[4]
	if fraction != "" {
		fraction = "." + fraction
	}
	return strings.ReplaceAll(sign+cmp.Or(strings.TrimLeft(whole, "0_"), "0")+fraction+exponent, "_", ""), true
}

// number is the scalar as a JSON number, if it is one.
func (v value) number() (string, bool) {
	text := v.text()
	if leadingZero.MatchString(text) {
		v.refuse("%s may be octal, decimal or text; drop the leading zero, or quote it as text", text)
	}
	return jsonNumber(text)
}

func (v value) count() int64 {
	if number, ok := v.number(); ok {
		if exact, ok := new(big.Rat).SetString(number); ok && exact.IsInt() && exact.Num().IsInt64() {
			return exact.Num().Int64()
		}
	}
	v.refuse("expected a whole number such as 1000, not %q", v.node.Value)
	return 0
}

// bound is a min or a max: a number if it is an unquoted one, and otherwise text, which is what a date stays.
func (v value) bound(columnType string) json.RawMessage {
	if !v.isQuoted() {
		if number, ok := v.number(); ok {
			return json.RawMessage(number)
		}
		if notFinite.MatchString(v.node.Value) {
			v.refuse("%s bounds nothing; remove the key", v.node.Value)
		}
	}
	text := v.text()
	isTime := strings.HasPrefix(strings.ToLower(columnType), "timestamp") || columnType == "" && !v.isQuoted()
	if parts := timestamp.FindStringSubmatch(text); parts != nil && isTime {
		text = parts[1] + "T" + parts[2] + strings.ToUpper(parts[3])
	}
	encoded, _ := json.Marshal(text) // a string cannot fail
	return encoded
}
