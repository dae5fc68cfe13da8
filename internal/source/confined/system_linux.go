package confined

import (
	"errors"
	"fmt"
	"os"
	"syscall"
)

// ownProgram names the running program, even if its file has been replaced since.
func ownProgram() (string, error) { return "/proc/self/exe", nil }

// restrict has the kernel refuse more memory, and any new file descriptor. Without one, there is no file and no socket.
func restrict() error {
	sizes, err := os.ReadFile("/proc/self/statm")
	if err != nil {
		return err
	}
	var pages uint64
	if _, err := fmt.Sscan(string(sizes), &pages); err != nil {
		return err
	}
	return errors.Join(
		// RLIMIT_DATA would let one allocation of any size through, as Go maps it over addresses that it has reserved.
		lower(syscall.RLIMIT_AS, pages*uint64(os.Getpagesize())+mostMemory),
		lower(syscall.RLIMIT_NOFILE, 0),
		// A core file would hold the values.
		lower(syscall.RLIMIT_CORE, 0),
	)
}

func lower(resource int, most uint64) error {
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(resource, &limit); err != nil {
		return err
	}
	most = min(most, limit.Cur)
	return syscall.Setrlimit(resource, &syscall.Rlimit{Cur: most, Max: most})
}
