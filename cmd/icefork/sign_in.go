package main

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"os"
	"path/filepath"

	"github.com/icefork/icefork/server/engines"
	"github.com/icefork/icefork/server/input"
)

// Secrets have no flags, since other users of a machine can see those.
const (
	credentialVariable = "ICEFORK_CREDENTIAL"
	tokenVariable      = "ICEFORK_TOKEN"
	caCertVariable     = "ICEFORK_CA_CERT"
)

// signIn is how a command proves itself to the server, and the server to it.
type signIn struct {
	// At most one of credential and token is set.
	credential, token string
	// caCert is a file of the only authorities to trust, or empty for the system's.
	caCert string
}

// complete adds what the environment says.
func (s *signIn) complete() error {
	s.token = variable(tokenVariable)
	if s.token == "" {
		s.credential = variable(credentialVariable)
	}
	path, err := input.Path(cmp.Or(s.caCert, os.Getenv(caCertVariable)))
	if err != nil {
		return usageErrorf("%s: %w", caCertVariable, err)
	}
	if path != "" {
		s.caCert, err = filepath.Abs(path) // a child may change its folder
	}
	return err
}

func (s *signIn) transport() (http.RoundTripper, error) {
	if s.caCert == "" {
		return http.DefaultTransport, nil
	}
	text, err := os.ReadFile(s.caCert)
	if err != nil {
		return nil, fmt.Errorf("cannot read the authority's certificate: %w", err)
	}
	authorities := x509.NewCertPool()
	if !authorities.AppendCertsFromPEM(text) {
		return nil, fmt.Errorf("%s holds no certificate in PEM", s.caCert)
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig = &tls.Config{RootCAs: authorities}
	return transport, nil
}

// connection makes an engine sign in as this command does.
func (s *signIn) connection(uri, ref string) engines.Connection {
	return engines.Connection{URI: uri, Ref: ref, Authenticated: s.credential != "", WithToken: s.token != ""}
}
