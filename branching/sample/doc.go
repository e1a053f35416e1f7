// Package sample writes the lake that `icefork demo` shows: two weeks of a web
// shop, made with the calls that engines and people make. Its rows are
// generated, and its files are real Parquet. It knows no HTTP.
package sample
