package cloud

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/streaming"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/bloberror"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"
	"gocloud.dev/blob/driver"

	"github.com/icefork/icefork/spec/fault"
)

// azureContainer goes through the Blob API, which accounts with a hierarchical namespace serve too.
type azureContainer struct {
	client   *container.Client
	settings map[string]string
}

var azureAuthority = regexp.MustCompile(`^([a-z0-9-]+)@(([a-z0-9]+)\.(?:dfs|blob)\.([a-z0-9.-]+))$`)

func openAzure(authority string) (objects, error) {
	parts := azureAuthority.FindStringSubmatch(authority)
	if parts == nil {
		return nil, fault.BadRequest.Errorf("an Azure location starts with abfss://CONTAINER@ACCOUNT.dfs.core.windows.net")
	}
	name, host, account, domain := parts[1], parts[2], parts[3], parts[4]
	access := azureAccessTo(account, os.Getenv)
	opened := azureContainer{}
	if access.endpoint != "" {
		// In spite of its name, Java uses this property as the endpoint.
		opened.settings = map[string]string{"adls.connection-string." + host: access.endpoint}
	}
	var err error
	opened.client, err = access.connect(account, cmp.Or(access.endpoint, "https://"+account+".blob."+domain)+"/"+name)
	return opened, err
}

// azureAccess is the environment's settings for one account.
type azureAccess struct{ endpoint, key, sas string }

// azureAccessTo ignores variables for another account, where a container of the same name holds other files.
func azureAccessTo(account string, getenv func(string) string) azureAccess {
	fields := map[string]string{}
	for field := range strings.SplitSeq(getenv("AZURE_STORAGE_CONNECTION_STRING"), ";") {
		name, value, _ := strings.Cut(strings.TrimSpace(field), "=")
		fields[name] = value
	}
	endpoint := strings.TrimRight(fields["BlobEndpoint"], "/")
	if named := fields["AccountName"]; named == account || named == "" && strings.Contains(endpoint, "://"+account+".") {
		return azureAccess{endpoint, fields["AccountKey"], fields["SharedAccessSignature"]}
	}
	if cmp.Or(getenv("AZURE_STORAGE_ACCOUNT"), account) == account {
		return azureAccess{key: getenv("AZURE_STORAGE_KEY"), sas: getenv("AZURE_STORAGE_SAS_TOKEN")}
	}
	return azureAccess{}
}

func (a azureAccess) connect(account, address string) (*container.Client, error) {
	options := &container.ClientOptions{ClientOptions: azcore.ClientOptions{
		Transport: &http.Client{Transport: newTransport()},
		Retry:     policy.RetryOptions{MaxRetries: -1}, // none: zero means three
	}}
	switch {
	case a.key != "":
		key, err := container.NewSharedKeyCredential(account, a.key)
		if err != nil {
			return nil, fmt.Errorf("the key of the account %s: %w", account, err)
		}
		return container.NewClientWithSharedKeyCredential(address, key, options)
	case a.sas != "":
		return container.NewClientWithNoCredential(address+"?"+strings.TrimPrefix(a.sas, "?"), options)
	}
	identity, err := azidentity.NewDefaultAzureCredential(nil)
	if err != nil {
		return nil, err
	}
	return container.NewClient(address, identity, options)
}

// checkAzureKey refuses a name that Azure would treat as a different name.
func checkAzureKey(key string) error {
	if strings.Contains(key, `\`) {
		return fault.BadRequest.Errorf("Azure takes a backslash for a slash, so %q cannot name a file", key)
	}
	return nil
}

func (c azureContainer) get(ctx context.Context, key string, offset, length int64) (io.ReadCloser, int64, error) {
	if err := checkAzureKey(key); err != nil {
		return nil, 0, err
	}
	options := &blob.DownloadStreamOptions{Range: blob.HTTPRange{Offset: offset, Count: max(0, length)}}
	object, err := c.client.NewBlobClient(key).DownloadStream(ctx, options)
	return object.Body, lengthOf(object.ContentLength), err
}

func (c azureContainer) size(ctx context.Context, key string) (int64, error) {
	if err := checkAzureKey(key); err != nil {
		return 0, err
	}
	properties, err := c.client.NewBlobClient(key).GetProperties(ctx, nil)
	return lengthOf(properties.ContentLength), err
}

func (c azureContainer) put(ctx context.Context, key string, data []byte) error {
	if err := checkAzureKey(key); err != nil {
		return err
	}
	_, err := c.client.NewBlockBlobClient(key).Upload(ctx, streaming.NopCloser(bytes.NewReader(data)), nil)
	return err
}

func (c azureContainer) remove(ctx context.Context, key string) error {
	if err := checkAzureKey(key); err != nil {
		return err
	}
	_, err := c.client.NewBlobClient(key).Delete(ctx, nil)
	return err
}

func (c azureContainer) list(ctx context.Context, prefix, token string, limit int) (*driver.ListPage, error) {
	options := &container.ListBlobsFlatOptions{
		Prefix: &prefix, MaxResults: new(int32(limit)), Include: container.ListBlobsInclude{Metadata: true},
	}
	if token != "" {
		options.Marker = &token
	}
	listed, err := c.client.NewListBlobsFlatPager(options).NextPage(ctx)
	if err != nil {
		return nil, err
	}
	page := &driver.ListPage{}
	if listed.NextMarker != nil {
		page.NextPageToken = []byte(*listed.NextMarker)
	}
	if listed.Segment == nil {
		return page, nil
	}
	for _, item := range listed.Segment.BlobItems {
		if item.Name == nil || item.Properties == nil || item.Properties.LastModified == nil {
			return nil, errUndated
		}
		if !isAzureFolder(item) {
			page.Objects = append(page.Objects, &driver.ListObject{
				Key: *item.Name, Size: lengthOf(item.Properties.ContentLength), ModTime: *item.Properties.LastModified,
			})
		}
	}
	return page, nil
}

// isAzureFolder recognizes the empty blob that stands for a folder.
func isAzureFolder(item *container.BlobItem) bool {
	for name, value := range item.Metadata {
		if strings.EqualFold(name, "hdi_isfolder") && value != nil && strings.EqualFold(*value, "true") {
			return true
		}
	}
	return false
}

func (azureContainer) classify(err error) (errorKind, string) {
	answer, answered := errors.AsType[*azcore.ResponseError](err)
	if !answered {
		// The URL may end in a SAS token.
		if failure, ok := errors.AsType[*url.Error](err); ok {
			err = failure.Err
		}
		return kindWithoutStatus(err), err.Error()
	}
	message := fmt.Sprintf("%d %s", answer.StatusCode, answer.ErrorCode)
	switch {
	case bloberror.HasCode(err, bloberror.BlobNotFound):
		return noObject, message
	case bloberror.HasCode(err, bloberror.ContainerNotFound):
		return noBucket, message
	}
	return kindOfStatus(answer.StatusCode), message
}

func (c azureContainer) clientSettings() map[string]string { return c.settings }
func (azureContainer) Close() error                        { return nil }
