package delegation

import (
	"net/http"
	"regexp"
	"strings"

	"github.com/icefork/icefork/spec/fault"
)

const (
	maxHeaderBytes = 16 << 10
	amzPrefix      = "X-Amz-"
	payloadHeader  = "X-Amz-Content-Sha256"
)

var (
	headerName = regexp.MustCompile(`^[A-Za-z0-9-]+$`)
	// harmlessHeader excludes the headers that copy, grant, tag or lock.
	harmlessHeader = regexp.MustCompile(`^X-Amz-(Checksum-.+|Sdk-Checksum-Algorithm|Trailer|Te|Content-Sha256|` +
		`Decoded-Content-Length|Mp-Object-Size|Server-Side-Encryption.*|Storage-Class|Request-Payer|` +
		`Expected-Bucket-Owner|User-Agent|Api-Version)$`)
	payloadHash = regexp.MustCompile(`^([0-9a-f]{64}|UNSIGNED-PAYLOAD|STREAMING-UNSIGNED-PAYLOAD-TRAILER)$`)
)

// parseHeaders returns the headers to send with the request, except for the headers that signing adds.
func parseHeaders(given map[string][]string) (http.Header, error) {
	headers, size := http.Header{}, 0
	for name, values := range given {
		value := strings.Join(values, ",")
		size += len(name) + len(value)
		if size > maxHeaderBytes {
			return nil, fault.BadRequest.Errorf("the headers are over the limit of %d bytes", maxHeaderBytes)
		}
		name = http.CanonicalHeaderKey(name)
		switch {
		case !headerName.MatchString(name) || strings.ContainsAny(value, "\r\n\x00") || headers[name] != nil:
			return nil, fault.BadRequest.Errorf("the header %.100q is malformed, or given twice", name)
		case name == "Host" || name == "Authorization" || name == "X-Amz-Date" || name == "X-Amz-Security-Token":
		case strings.HasPrefix(name, amzPrefix) && !harmlessHeader.MatchString(name):
			return nil, fault.Forbidden.Errorf("a request with the header %.100s is not signed", name)
		default:
			headers.Set(name, value)
		}
	}
	switch hash := headers.Get(payloadHeader); {
	case hash == "" && headers.Get("X-Amz-Trailer") != "":
		headers.Set(payloadHeader, "STREAMING-UNSIGNED-PAYLOAD-TRAILER")
	case hash == "":
		headers.Set(payloadHeader, "UNSIGNED-PAYLOAD")
	case !payloadHash.MatchString(hash):
		return nil, fault.BadRequest.Errorf("%s is a hash or says that the payload is unsigned, not %.80q",
			payloadHeader, hash)
	}
	return headers, nil
}
