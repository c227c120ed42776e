// Package minio runs a private MinIO, and a proxy that counts and spoils
// requests, for tests and benchmarks.
//
// A [Server] is one process on loopback, with keys of its own, and makes empty buckets.
// A [Bucket] has all that a client needs to reach one. A [Proxy] stands in front of any
// HTTP server, and asks a hook for the [Fault] to inject into each request.
//
// Tests share one server, through testenv.Bucket.
package minio
