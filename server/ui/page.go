package ui

import (
	"bytes"
	"crypto/rand"
	"embed"
	"html/template"
	"net/http"
	"strconv"
	"strings"
	"unicode"

	"github.com/labstack/echo/v4"

	"github.com/icefork/icefork/branching/access"
)

//go:embed templates static
var embedded embed.FS

// The sections of the navigation.
const (
	inBranches = "branches"
	inTables   = "tables"
	inHistory  = "history"
	inCompare  = "compare"
	inRuns     = "runs"
	inStorage  = "storage"
)

// frame is what every page has around its content.
type frame struct {
	Section, Title string
	// Here is the page's own address, without its notice.
	Here   string
	Notice notice
	// Key goes in each form that writes, and makes a second click a repeat.
	Key    string
	Rights *access.Rights
	// Bare leaves out the navigation, for someone who has not signed in.
	Bare bool
}

func (s *site) frame(c echo.Context, section, title string) frame {
	return frame{
		Section: section, Title: title, Here: amend(c.Request().URL.RequestURI(), noticeParameter, "", measureParameter, ""),
		Notice: noticeOf(c.QueryParam(noticeParameter)), Key: rand.Text(), Rights: access.Of(c.Request().Context()),
		Bare: s.Auth != nil && c.Get(signedInKey) == nil,
	}
}

func (s *site) parseTemplates() (*template.Template, error) {
	return template.New("").Funcs(s.functions()).ParseFS(embedded, "templates/*.html")
}

func (s *site) show(c echo.Context, name string, view any) error {
	return s.render(c, http.StatusOK, name, view)
}

func (s *site) render(c echo.Context, status int, name string, view any) error {
	templates, err := s.templates()
	if err != nil {
		return err
	}
	var page bytes.Buffer
	if err := templates.ExecuteTemplate(&page, name+".html", view); err != nil {
		return err
	}
	return c.HTML(status, spellOutControls(page.String()))
}

// spellOutControls shows terminal escapes, and the characters that reorder the text
// around them, as Go writes them. It takes the whole page, so that no template can
// forget it. A value that a form must send back exactly is therefore URL-encoded.
func spellOutControls(page string) string {
	var shown strings.Builder
	shown.Grow(len(page))
	for _, r := range page {
		plain := r >= ' ' && r <= '~' || r == '\n' || r == '\r' || r == '\t'
		if plain || !unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			shown.WriteRune(r)
		} else {
			shown.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	return shown.String()
}
