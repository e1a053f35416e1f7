// Package delegation lets engines that hold no keys into some folders of S3: it
// vends credentials for them, or signs single requests. Neither way deletes.
// The package does not know tables or rights. Its caller names the folders.
package delegation
