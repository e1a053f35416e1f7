package rulesfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"sort"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

var errEmpty = errors.New("there are no rules in it; to remove a branch's rules, use: icefork rules delete")

// parseDocument returns the root of the one document in content.
func parseDocument(content []byte) (*yaml.Node, error) {
	text, err := decodeText(content)
	if err != nil {
		return nil, err
	}
	text = codeFence.ReplaceAllString(text, "$1$2")
	forYAML, forJSON := text, ""
	if startsAsJSON.MatchString(text) {
		forJSON = jsonToken.ReplaceAllStringFunc(text, withoutComment)
		forYAML = jsonToken.ReplaceAllStringFunc(forJSON, inYAMLSpelling)
	}
	forYAML = blankOrComment.ReplaceAllString(forYAML, "$1")

	if at := noBreakSpace.FindStringIndex(forYAML); at != nil {
		return nil, fmt.Errorf("line %d: there is a no-break space where YAML needs a plain one", 1+strings.Count(forYAML[:at[0]], "\n"))
	}

	documents, err := parseYAML(forYAML)
	switch {
	case err != nil:
		return nil, syntaxError(forYAML, forJSON, err)
	case len(documents) == 0:
		return nil, errEmpty
	case len(documents) > 1:
		return nil, fmt.Errorf("line %d: a second document starts here, but a branch has one set of rules", documents[1].Line)
	}
	return documents[0], nil
}

// decodeText gives UTF-8 with \n line ends. A byte that is not text becomes U+FFFD, which only a comment may hold.
func decodeText(content []byte) (string, error) {
	starts := func(prefix string) bool { return bytes.HasPrefix(content, []byte(prefix)) }
	var from encoding.Encoding
	switch {
	case starts("\xff\xfe\x00\x00"), starts("\x00\x00\xfe\xff"):
		from = utf32.UTF32(utf32.LittleEndian, utf32.UseBOM)
	case starts("\xfe\xff"), starts("\x00"):
		from = unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	case starts("\xff\xfe"), len(content) > 1 && content[1] == 0:
		from = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	default:
		from = unicode.UTF8
	}
	decoded, err := from.NewDecoder().Bytes(content)
	text := strings.TrimRight(strings.TrimLeft(string(decoded), "\ufeff"), "\x1a")
	return lineEnd.ReplaceAllString(text, "\n"), err
}

var (
	lineEnd = regexp.MustCompile(`\r+\n|\r`)
	// codeFence finds the Markdown around a file that was pasted from a page.
	codeFence = regexp.MustCompile("(?s)^(\\s*)```\\w* *(\n.*\n)```\\s*$")
	// blankOrComment finds tabs that indent nothing, which the YAML parser refuses all the same.
	blankOrComment = regexp.MustCompile(`(?m)^[ \t]*\t[ \t]*(#|$)`)
	// noBreakSpace finds one in an indent or after a key, where YAML would read it as a letter.
	noBreakSpace = regexp.MustCompile(`(?m)^[ -]*(?:[\w-]+:)?\x{a0}`)
	startsAsJSON = regexp.MustCompile(`^(?:\s|//.*\n|#.*\n|/\*(?s:.*?)\*/)*\{`)
	// jsonToken finds strings, so that nothing in one passes for a comment; then comments and tabs.
	jsonToken = regexp.MustCompile(`"(?:[^"\\\n]|\\.)*"|'[^'\n]*'|\B(?:#.*|//.*|/\*(?s:.*?)\*/)|\t`)
	yamlNoise = regexp.MustCompile(`^yaml: (line \d+: )?`)
)

// withoutComment keeps a comment's line ends, so that lines keep their numbers.
func withoutComment(token string) string {
	if token[0] == '"' || token[0] == '\'' {
		return token
	}
	return " " + strings.Repeat("\n", strings.Count(token, "\n"))
}

// inYAMLSpelling quotes a JSON string again, since YAML has no surrogate pairs.
func inYAMLSpelling(token string) string {
	var text string
	if json.Unmarshal([]byte(token), &text) != nil {
		return token
	}
	return strconv.Quote(text)
}

// parseYAML returns the documents that are not empty.
func parseYAML(text string) ([]*yaml.Node, error) {
	var roots []*yaml.Node
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return roots, nil
		} else if err != nil {
			return nil, err
		}
		if root := document.Content[0]; root.ShortTag() != nullTag {
			roots = append(roots, root)
		}
	}
}

// syntaxError finds the line itself. The YAML parser names the start of the enclosing block, or no line.
func syntaxError(forYAML, forJSON string, cause error) error {
	if strings.HasPrefix(strings.TrimLeft(forJSON, "{ \n"), `"`) {
		if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(forJSON), new(any))); ok {
			return fmt.Errorf("line %d: %w", 1+strings.Count(forJSON[:max(syntax.Offset-1, 0)], "\n"), syntax)
		}
	}
	lines := strings.SplitAfter(forYAML, "\n")
	first := sort.Search(len(lines)-1, func(i int) bool {
		_, err := parseYAML(strings.Join(lines[:i+1], ""))
		return err != nil && err.Error() == cause.Error()
	})
	problem := yamlNoise.ReplaceAllString(cause.Error(), "")
	if strings.HasPrefix(strings.TrimLeft(lines[first], " "), "\t") {
		problem = "YAML is indented with spaces, not with tabs"
	}
	return fmt.Errorf("line %d: %s", first+1, problem)
}
