// Package disktest gives tests a disk that fills up, and files that are damaged.
package disktest

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Disk is a small file system of a test's own.
type Disk struct {
	t   testing.TB
	Dir string
}

// Mount makes a disk of 8 MiB. It skips the test without the right to mount.
func Mount(t testing.TB) Disk {
	t.Helper()
	d := Disk{t, t.TempDir()}
	if output, err := exec.Command("mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", d.Dir).CombinedOutput(); err != nil {
		t.Skipf("a small disk needs Linux and root: %v: %s", err, output)
	}
	t.Cleanup(func() { check(t, exec.Command("umount", "-l", d.Dir).Run()) })
	return d
}

// Fill takes all the room that is left, and returns a function that gives it back.
func (d Disk) Fill() (free func()) {
	d.t.Helper()
	file, err := os.CreateTemp(d.Dir, "filler")
	check(d.t, err)
	for page := make([]byte, pageSize); err == nil; {
		_, err = file.Write(page)
	}
	check(d.t, file.Close())
	return func() { check(d.t, os.Remove(file.Name())) }
}

const pageSize = 4 << 10

// Damage changes the content of a file. Nil stands for a file that is gone.
type Damage func(data []byte) []byte

// ZeroPage zeroes the page that lies at a percentage of the file.
func ZeroPage(percent int) Damage {
	return func(data []byte) []byte {
		start := (len(data) - 1) * percent / 100 / pageSize * pageSize
		clear(data[start:min(len(data), start+pageSize)])
		return data
	}
}

// Truncate keeps a percentage of the file.
func Truncate(percent int) Damage {
	return func(data []byte) []byte { return data[:len(data)*percent/100] }
}

// FlipBit flips a bit of the byte that lies at a percentage of the file.
func FlipBit(percent int) Damage {
	return func(data []byte) []byte {
		data[(len(data)-1)*percent/100] ^= 4
		return data
	}
}

// Remove removes the file.
func Remove([]byte) []byte { return nil }

// Apply damages a file in place, so that a process which has it open sees the damage too.
func (damage Damage) Apply(t testing.TB, path string) {
	t.Helper()
	data, err := os.ReadFile(path)
	check(t, err)
	data = damage(data)
	if data == nil {
		check(t, os.Remove(path))
	} else {
		check(t, os.WriteFile(path, data, 0o600))
	}
}

// StreamFile returns the path of a file of the stream LOG, DEAD or JOBS in a state folder, such as msgs/1.blk.
func StreamFile(state, stream, name string) string {
	return filepath.Join(state, "jetstream", "$G", "streams", "LANDFALL_default_"+stream, name)
}

// Copy returns a copy of a folder. The copy of one that is in use is what a kill would leave.
func Copy(t testing.TB, dir string) string {
	t.Helper()
	copied := t.TempDir()
	check(t, os.CopyFS(copied, os.DirFS(dir)))
	return copied
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
