package spec

import _ "embed"

//go:embed openapi.yaml
var openAPI string

// OpenAPI returns the OpenAPI 3.0 document of the branch API, as YAML.
func OpenAPI() []byte { return []byte(openAPI) }
