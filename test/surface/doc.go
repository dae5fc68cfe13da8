// Package surface holds the tests that keep what users depend on in plain sight: the exported Go API in api.txt,
// and the commands in docs/commands.md. `make generate` rewrites both.
package surface
