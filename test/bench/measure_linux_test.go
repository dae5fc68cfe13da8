package bench

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"text/tabwriter"
	"time"

	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

func TestMain(m *testing.M) { sandboxtest.Main(m) }

// runs is how many times each case is measured. LANDFALL_BENCH_RUNS overrides the usual number.
func runs(usual int) int {
	if count, err := strconv.Atoi(os.Getenv("LANDFALL_BENCH_RUNS")); err == nil && count > 0 {
		return count
	}
	return usual
}

func check(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

func command(b *testing.B, kubeconfig, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(b.Context(), program, args...)
	cmd.Env = append(os.Environ(), "KUBECONFIG="+kubeconfig, "HOME="+home(b))
	return cmd
}

// home keeps the peers' discovery caches warm between runs, as they are for a user, and out of the real home.
func home(b *testing.B) string { return filepath.Dir(b.TempDir()) }

var peakPattern = regexp.MustCompile(`VmHWM:\s*(\d+)`)

// peakOf returns the most memory that a running command has had, in MiB, or 0 once it has ended.
func peakOf(cmd *exec.Cmd) float64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", cmd.Process.Pid))
	match := peakPattern.FindSubmatch(status)
	if match == nil {
		return 0
	}
	kibibytes, _ := strconv.ParseFloat(string(match[1]), 64)
	return kibibytes / 1024
}

// measure runs a command that must succeed. Its peak memory is sampled, because the kernel's figure for a child
// includes its parent's.
func measure(b *testing.B, cmd *exec.Cmd) (seconds, mebibytes float64) {
	b.Helper()
	return measureExit(b, cmd, 0)
}

// measureExit is measure for a command that must end with the given code.
func measureExit(b *testing.B, cmd *exec.Cmd, code int) (seconds, mebibytes float64) {
	b.Helper()
	var output bytes.Buffer
	cmd.Stdout, cmd.Stderr = &output, &output
	began := time.Now()
	check(b, cmd.Start())
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	for {
		select {
		case err := <-ended:
			if cmd.ProcessState.ExitCode() != code {
				b.Fatalf("%v: %v\n%s", cmd.Args, err, output.Bytes()[max(0, output.Len()-2000):])
			}
			return time.Since(began).Seconds(), mebibytes
		case <-time.After(20 * time.Millisecond):
			mebibytes = max(mebibytes, peakOf(cmd))
		}
	}
}

// table prints its rows when the benchmark ends. The testing package would cut a log this long.
type table struct {
	b    *testing.B
	rows []string
}

func newTable(b *testing.B, heading ...string) *table {
	t := &table{b: b, rows: []string{strings.Join(heading, "\t")}}
	b.ReportMetric(0, "ns/op")
	b.Cleanup(func() {
		columns := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
		fmt.Fprintf(columns, "\n%s\n%s\n\n", b.Name(), strings.Join(t.rows, "\n"))
		check(b, columns.Flush())
	})
	return t
}

// add notes a row, and fails the benchmark if its target is missed.
func (t *table) add(met bool, format string, args ...any) {
	row := fmt.Sprintf(format, args...)
	if !met {
		row += "\tMISSED"
		t.b.Fail()
	}
	t.rows = append(t.rows, row)
}
