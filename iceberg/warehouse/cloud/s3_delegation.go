package cloud

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/icefork/icefork/iceberg/warehouse"
	"github.com/icefork/icefork/iceberg/warehouse/delegation"
	"github.com/icefork/icefork/spec/fault"
)

// anyRole is for storage whose STS has no roles, such as MinIO. The SDK sends no request without one.
const anyRole = "arn:aws:iam::000000000000:role/icefork"

// DelegationOptions are the operator's choices.
type DelegationOptions struct {
	// Vending is false if requests are only signed.
	Vending  bool
	Role     string
	Lifetime time.Duration
}

// Delegate returns a delegate for the warehouse's folders on S3. If the delegate needs sessions, it starts one, so that
// a wrong setting fails at startup.
func (c *Clouds) Delegate(
	ctx context.Context, files *warehouse.Warehouse, options DelegationOptions, now func() time.Time,
) (*delegation.Delegate, error) {
	s, roots := c.s3, delegation.Scope{Read: files.Roots()}.OnS3()
	if s == nil || len(roots) == 0 {
		return nil, fault.BadRequest.Errorf("neither the warehouse nor an allowed location is on S3")
	}
	role, err := arn.Parse(cmp.Or(options.Role, anyRole))
	if err != nil {
		return nil, fault.BadRequest.Errorf("--s3-role is an ARN such as arn:aws:iam::123456789012:role/engines, not %q",
			options.Role)
	}
	storage := delegation.Storage{
		Region: s.config.Region, Endpoint: s.clientEndpoint, VirtualHosts: !s.pathStyle, Partition: "aws", AWS: s.isAWS(),
		AssumeRole: s.assume(role.String(), options.Lifetime), Exists: files.Exists,
	}
	if s.isAWS() {
		storage.Partition = role.Partition
	}
	withoutRole := options.Role == ""
	switch {
	case withoutRole && options.Vending && s.isAWS():
		return nil, fault.BadRequest.Errorf("on AWS, vending credentials needs --s3-role")
	case withoutRole && !options.Vending && (s.isAWS() || s.refusesUnsignedHeaders(ctx, roots[0])):
		storage.Keys = s.config.Credentials
		return delegation.New(storage, now), nil
	}
	delegate := delegation.New(storage, now)
	_, err = delegate.Vend(ctx, delegation.Scope{Read: roots[:1]})
	if err != nil && !options.Vending && withoutRole {
		err = fmt.Errorf(
			"the storage obeys headers that were not signed, so only a session can keep a signature to one table: %w", err)
	}
	return delegate, err
}

func (s *S3) isAWS() bool {
	return s.endpoint == "" ||
		slices.ContainsFunc([]string{".amazonaws.com", ".amazonaws.com.cn"}, func(domain string) bool {
			return strings.HasSuffix(strings.TrimRight(s.endpoint, "/"), domain)
		})
}

func (s *S3) sts() *sts.Client {
	return sts.NewFromConfig(s.config, func(o *sts.Options) {
		// The keys of other storage must not be shown to AWS.
		if o.BaseEndpoint == nil && !s.isAWS() {
			o.BaseEndpoint = &s.endpoint
		}
	})
}

func (s *S3) assume(
	role string, lifetime time.Duration,
) func(context.Context, string, string) (aws.Credentials, error) {
	client := s.sts()
	return func(ctx context.Context, name, policy string) (aws.Credentials, error) {
		ctx, cancel := context.WithTimeout(ctx, callTimeout)
		defer cancel()
		answer, err := client.AssumeRole(ctx, &sts.AssumeRoleInput{
			RoleArn: &role, RoleSessionName: &name, Policy: &policy, DurationSeconds: new(int32(lifetime.Seconds())),
		})
		if err != nil {
			_, message := s.classify(err)
			return aws.Credentials{}, errors.New(message)
		}
		c := answer.Credentials
		if c == nil || c.AccessKeyId == nil || c.SecretAccessKey == nil || c.SessionToken == nil || c.Expiration == nil {
			return aws.Credentials{}, errors.New("its answer holds no credentials")
		}
		return aws.Credentials{
			AccessKeyID: *c.AccessKeyId, SecretAccessKey: *c.SecretAccessKey, SessionToken: *c.SessionToken, CanExpire: true,
			Expires: *c.Expiration,
		}, nil
	}
}

// refusesUnsignedHeaders reports whether the storage, like AWS and unlike MinIO, refuses a header that a client adds to
// a signed request. One such header turns the write of a file into a copy of any other file.
func (s *S3) refusesUnsignedHeaders(ctx context.Context, root string) bool {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	_, bucket, key := warehouse.SplitObject(root + "/.icefork")
	listing := &s3.ListObjectsV2Input{Bucket: &bucket, Prefix: &key, MaxKeys: new(int32(1))}
	retrying := func(o *s3.Options) { o.Retryer = retry.AddWithMaxAttempts(retry.NewStandard(), 6) }
	if _, err := s.client.ListObjectsV2(ctx, listing, retrying); err != nil {
		return false
	}
	_, err := s.client.ListObjectsV2(ctx, listing, retrying, func(o *s3.Options) {
		plain := o.HTTPClient
		o.HTTPClient = smithyhttp.ClientDoFunc(func(r *http.Request) (*http.Response, error) {
			r.Header.Set("X-Amz-Copy-Source", bucket+"/"+key)
			return plain.Do(r)
		})
	})
	if err == nil {
		return false
	}
	kind, _ := s.classify(err)
	return kind == refused
}
