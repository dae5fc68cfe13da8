//go:build !unix

package main

import (
	"os"
	"syscall"
)

func detached() *syscall.SysProcAttr { return nil }

func interruptSession(leader *os.Process) error { return leader.Kill() }
