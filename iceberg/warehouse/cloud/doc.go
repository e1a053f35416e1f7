// Package cloud connects a warehouse to S3, Google Cloud Storage and Azure. Each implements the objects interface in
// bucket.go, and Clouds.Open picks one by scheme. Only this package links their SDKs, so only the binary should import
// it.
package cloud
