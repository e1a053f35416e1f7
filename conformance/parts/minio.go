package parts

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/icefork/icefork/spec/porttest"
)

// What every MinIO is started with.
const (
	S3Bucket    = "lake"
	S3Region    = "us-east-1"
	S3AccessKey = "icefork-test"
	S3SecretKey = "icefork-test-secret"
)

// MinIO is an S3 server with one empty bucket.
type MinIO struct {
	Endpoint string
	// Client holds the root keys.
	Client *s3.Client

	home    string
	process *Process
}

// StartMinIO keeps its data in the temp folder.
func StartMinIO() (*MinIO, error) {
	address, err := porttest.Reserve()
	if err != nil {
		return nil, err
	}
	m := &MinIO{Endpoint: "http://" + address}
	if m.home, err = os.MkdirTemp("", "icefork-minio-"); err != nil {
		return nil, err
	}
	m.Client = s3.New(s3.Options{
		BaseEndpoint: &m.Endpoint, Region: S3Region, UsePathStyle: true, RetryMaxAttempts: 1,
		Credentials: credentials.NewStaticCredentialsProvider(S3AccessKey, S3SecretKey, ""),
	})
	cmd := exec.Command(filepath.Join(CacheDir(), "minio", "bin", "minio"), "server", "--quiet", "--address", address,
		filepath.Join(m.home, "data"))
	cmd.Env = []string{
		"HOME=" + m.home, "MINIO_ROOT_USER=" + S3AccessKey, "MINIO_ROOT_PASSWORD=" + S3SecretKey,
		"MINIO_UPDATE=off", "MINIO_BROWSER=off", "MINIO_CALLHOME_ENABLE=off",
	}
	m.process, err = Start(cmd, filepath.Join(m.home, "log"), func(ctx context.Context) error {
		time.Sleep(50 * time.Millisecond)
		_, err := m.Client.CreateBucket(ctx, &s3.CreateBucketInput{Bucket: aws.String(S3Bucket)})
		return err
	})
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(m.home))
	}
	return m, nil
}

// Environment holds the variables that point an AWS SDK at this server, and at nothing else.
func (m *MinIO) Environment() []string {
	return []string{
		"AWS_ENDPOINT_URL=" + m.Endpoint, "AWS_REGION=" + S3Region, "AWS_ACCESS_KEY_ID=" + S3AccessKey,
		"AWS_SECRET_ACCESS_KEY=" + S3SecretKey, "AWS_EC2_METADATA_DISABLED=true",
	}
}

// Close ends the server and removes its files.
func (m *MinIO) Close() error {
	m.process.End(os.Kill)
	return os.RemoveAll(m.home)
}
