// Package importsource finds what there is to import: in an Iceberg REST catalog, or in a
// list of metadata files. It only reads, and knows neither Icefork's server nor the files' contents.
package importsource
