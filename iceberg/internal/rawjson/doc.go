// Package rawjson reads and writes JSON without losing what it does not understand. Unlike encoding/json, it keeps
// unknown members, never rounds a number, and copies a value without parsing it again. It knows nothing of Iceberg
// but the limits of Java's parser.
package rawjson
