// Package surface holds the tests that keep what users depend on in plain sight: the exported Go API in api.txt,
// and the commands in docs/commands.md. `make generate` rewrites both. They also keep the list of folders in
// docs/architecture.md complete.
package surface
