//go:build !linux

package confined

import "os"

func ownProgram() (string, error) { return os.Executable() }

// restrict asks nothing of these kernels. The limit on memory is then watchMemory alone.
func restrict() error { return nil }
