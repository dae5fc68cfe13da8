// Package bench measures the built program beside its peers. It holds only benchmarks, which `make bench` runs.
package bench
