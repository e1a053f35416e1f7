package cloud

import (
	"path/filepath"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/stretchr/testify/require"
)

// No request is made.
func TestTheKeysOfOtherStorageGoToItsOwnSTS(t *testing.T) {
	for _, c := range []struct {
		s3, sts, want string
		isAWS         bool
	}{
		{s3: "http://store.test", want: "http://store.test"},
		{s3: "http://store.test", sts: "http://sts.test", want: "http://sts.test"},
		{s3: "https://bucket.vpce-1.s3.eu-west-1.vpce.amazonaws.com/", isAWS: true},
		{isAWS: true},
	} {
		missing := filepath.Join(t.TempDir(), "missing")
		for name, value := range map[string]string{
			"AWS_ENDPOINT_URL_S3": c.s3, "AWS_ENDPOINT_URL_STS": c.sts, "AWS_ENDPOINT_URL": "", "AWS_REGION": "eu-west-1",
			"AWS_PROFILE":       "",
			"AWS_ACCESS_KEY_ID": "key", "AWS_SECRET_ACCESS_KEY": "secret", "AWS_CONFIG_FILE": missing,
			"AWS_SHARED_CREDENTIALS_FILE": missing,
		} {
			t.Setenv(name, value)
		}
		s, err := connectS3(t.Context(), S3Options{})
		require.NoError(t, err)
		require.Equal(t, c.isAWS, s.isAWS(), c.s3)
		require.Equal(t, c.want, aws.ToString(s.sts().Options().BaseEndpoint), c.s3)
	}
}

func TestAzureVariablesApplyToTheirOwnAccount(t *testing.T) {
	const connection = "AZURE_STORAGE_CONNECTION_STRING"
	for _, c := range []struct {
		variables map[string]string
		want      azureAccess
	}{
		{
			map[string]string{connection: "AccountName=ours;AccountKey=a2V5==;BlobEndpoint=http://a.test/ours/"},
			azureAccess{endpoint: "http://a.test/ours", key: "a2V5=="},
		},
		{
			map[string]string{connection: "BlobEndpoint=https://ours.blob.test;SharedAccessSignature=sig=1"},
			azureAccess{endpoint: "https://ours.blob.test", sas: "sig=1"},
		},
		{map[string]string{connection: "AccountName=theirs;AccountKey=a2V5"}, azureAccess{}},
		{map[string]string{"AZURE_STORAGE_KEY": "a2V5"}, azureAccess{key: "a2V5"}},
		{map[string]string{"AZURE_STORAGE_KEY": "a2V5", "AZURE_STORAGE_ACCOUNT": "theirs"}, azureAccess{}},
	} {
		require.Equal(t, c.want, azureAccessTo("ours", func(name string) string { return c.variables[name] }), c.variables)
	}
}
