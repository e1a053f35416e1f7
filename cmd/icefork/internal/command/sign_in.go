package command

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"os"
	"path/filepath"

	"github.com/icefork/icefork/cmd/icefork/internal/term"
	"github.com/icefork/icefork/server/engines"
	"github.com/icefork/icefork/server/input"
)

// Secrets have no flags, since other users of a machine can see those.
const (
	credentialVariable = "ICEFORK_CREDENTIAL"
	tokenVariable      = "ICEFORK_TOKEN"
	CACertVariable     = "ICEFORK_CA_CERT"
)

// SignIn is how a command proves itself to the server, and the server to it.
type SignIn struct {
	// At most one of credential and token is set.
	Credential, Token string
	// CACert is a file of the only authorities to trust, or empty for the system's.
	CACert string
}

// complete adds what the environment says.
func (s *SignIn) complete() error {
	s.Token = term.Getenv(tokenVariable)
	if s.Token == "" {
		s.Credential = term.Getenv(credentialVariable)
	}
	path, err := input.Path(cmp.Or(s.CACert, os.Getenv(CACertVariable)))
	if err != nil {
		return term.UsageErrorf("%s: %w", CACertVariable, err)
	}
	if path != "" {
		s.CACert, err = filepath.Abs(path) // a child may change its folder
	}
	return err
}

func (s *SignIn) transport() (http.RoundTripper, error) {
	if s.CACert == "" {
		return http.DefaultTransport, nil
	}
	text, err := os.ReadFile(s.CACert)
	if err != nil {
		return nil, fmt.Errorf("cannot read the authority's certificate: %w", err)
	}
	authorities := x509.NewCertPool()
	if !authorities.AppendCertsFromPEM(text) {
		return nil, fmt.Errorf("%s holds no certificate in PEM", s.CACert)
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig = &tls.Config{RootCAs: authorities}
	return transport, nil
}

// Connection makes an engine sign in as this command does.
func (s *SignIn) Connection(uri, ref string) engines.Connection {
	return engines.Connection{URI: uri, Ref: ref, Authenticated: s.Credential != "", WithToken: s.Token != ""}
}
