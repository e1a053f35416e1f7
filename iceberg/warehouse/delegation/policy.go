package delegation

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/icefork/icefork/iceberg/warehouse"
	"github.com/icefork/icefork/spec/fault"
)

// maxPolicyBytes is the limit of STS.
const maxPolicyBytes = 2048

type statement struct {
	Effect    string
	Action    []string
	Resource  []string
	Condition map[string]map[string][]string `json:",omitempty"`
}

func allow(resources []string, actions ...string) statement {
	return statement{Effect: "Allow", Action: actions, Resource: resources}
}

func (s statement) whereLike(key string, patterns ...string) statement {
	s.Condition = map[string]map[string][]string{"StringLike": {key: patterns}}
	return s
}

// policy returns the session policy of a scope. It only ever allows, and never a delete.
func (s Storage) policy(scope Scope) (string, error) {
	arn := "arn:" + s.Partition + ":s3:::"
	var readOnly, writable []string
	prefixes := map[string][]string{}
	for _, folder := range scope.OnS3() {
		// Only AWS has escapes for these, and as patterns they would match other folders.
		if strings.ContainsAny(folder, "*?") || strings.Contains(folder, "${") {
			return "", fault.Forbidden.Errorf("no storage policy can name the folder %.400q, since it has a *, ? or ${", folder)
		}
		_, bucket, key := warehouse.SplitObject(folder + "/*")
		prefixes[bucket] = append(prefixes[bucket], key)
		if slices.Contains(scope.Write, folder) {
			writable = append(writable, arn+bucket+"/"+key)
		} else {
			readOnly = append(readOnly, arn+bucket+"/"+key)
		}
	}
	// Some storage treats a policy without statements as allowing everything.
	if len(prefixes) == 0 {
		return "", fault.Forbidden.Errorf("the table has no folder on S3 that is its alone")
	}

	var statements []statement
	keyActions := []string{"kms:Decrypt"}
	if len(readOnly) > 0 {
		statements = append(statements, allow(readOnly, "s3:GetObject"))
	}
	if len(writable) > 0 {
		statements = append(statements, allow(writable, "s3:GetObject", "s3:PutObject", "s3:AbortMultipartUpload"))
		keyActions = append(keyActions, "kms:GenerateDataKey")
	}
	for _, bucket := range slices.Sorted(maps.Keys(prefixes)) {
		statements = append(statements,
			allow([]string{arn + bucket}, "s3:ListBucket").whereLike("s3:prefix", prefixes[bucket]...))
	}
	// Other storage refuses a policy that names AWS's key service.
	if s.AWS {
		statements = append(statements, allow([]string{"*"}, keyActions...).whereLike("kms:ViaService", "s3.*"))
	}
	policy, err := json.Marshal(map[string]any{"Version": "2012-10-17", "Statement": statements})
	if len(policy) > maxPolicyBytes {
		return "", fault.Forbidden.Errorf(
			"the table's %d folders need a storage policy of %d bytes, and STS takes %d; remote signing has no such limit",
			len(readOnly)+len(writable), len(policy), maxPolicyBytes)
	}
	return string(policy), err
}
