// Package cloud connects a warehouse to S3, Google Cloud Storage and Azure.
// It alone links their SDKs, so only the binary should import it.
package cloud
